#include "ir/segments.h"
#include "passes/passes.h"
#include "passes/rules.h"

// [V,C,H,W] and [1,V*C,H,W] are the same memory, so each node is wrapped in a pair of reshapes, and
// those between two folded nodes cancel.

namespace edgewise {
namespace {

using rules::Result;

/// `x`, expanded to the channels of all views and with a batch of 1.
ValueId folded(Builder& b, ValueId x, int64_t views, int64_t channels) {
  const Shape shape = with_rank(b.shape(x), 4);
  if (shape[0] == 1 && shape[1] == 1) return x;
  const Shape whole{views, channels, shape[2], shape[3]};
  x = b.reshape(x, shape);
  if (shape != whole) x = b.add(Expand{whole}, {x});
  return b.reshape(x, {1, views * channels, shape[2], shape[3]});
}

ValueId folded(Builder& b, ValueId x) { return folded(b, x, b.shape(x)[0], b.shape(x)[1]); }

ValueId repeated(Builder& b, ValueId constant, int64_t times) {
  return b.add(Concat{0}, std::vector(times, constant));
}

/// Each view's part of each of `sources`, in turn.
ValueId gather_views(Builder& b, std::span<const ValueId> sources, const Slice* channels) {
  std::vector<ValueId> all;
  all.reserve(sources.size());
  for (const ValueId id : sources) all.push_back(folded(b, id));
  std::vector<ValueId> parts;
  for (int64_t view = 0; view < b.shape(sources[0])[0]; ++view) {
    for (size_t i = 0; i < sources.size(); ++i) {
      const Slice own = channels != nullptr ? *channels : Slice::whole(b.shape(sources[i]));
      parts.push_back(
          b.slice(all[i], own.along(0, 0, 1).along(1, view * b.shape(sources[i])[1] + own.starts[1],
                                                   own.shape[1], own.steps[1])));
    }
  }
  return b.add(Concat{1}, std::move(parts));
}

template <class Layer>
ValueId grouped(Builder& b, Layer op, const Node& node, int64_t views) {
  op.groups = static_cast<int32_t>(op.groups * views);
  return b.add(op, {folded(b, node.inputs[0]), repeated(b, node.inputs[1], views),
                    repeated(b, node.inputs[2], views)});
}

Result folded_result(Builder& b, const Node& node, int64_t views, int64_t channels) {
  const Traits traits = traits_of(node.op);
  if (const auto* conv = node.as<Conv>()) return grouped(b, *conv, node, views);
  if (const auto* conv = node.as<ConvTranspose>()) return grouped(b, *conv, node, views);
  if (traits.elementwise) {
    return b.add(node.op,
                 mapped(node.inputs, [&](ValueId id) { return folded(b, id, views, channels); }));
  }
  const auto* pad = node.as<Pad>();
  if (traits.spatial || (pad != nullptr && pad->before[1] == 0 && pad->after[1] == 0)) {
    return b.add(node.op, {folded(b, node.inputs[0])});
  }
  if (const auto* slice = node.as<Slice>()) return gather_views(b, node.inputs, slice);
  if (node.as<Concat>() != nullptr && node.as<Concat>()->axis == 1) {
    return gather_views(b, node.inputs, nullptr);
  }
  return std::nullopt;
}

Result fold_as(Builder& b, const Node& node, const Shape& shape) {
  if (shape.rank() != 4 || shape[0] == 1) return std::nullopt;
  const Result result = folded_result(b, node, shape[0], shape[1]);
  return result ? Result(b.reshape(*result, shape)) : std::nullopt;
}

Result fold_node(Rewriter& r, const Node& node) {
  if (r.graph.segments[node.origin.segment].repeat == 1) return std::nullopt;
  return fold_as(r, node, r.result_type().shape);
}

}  // namespace

std::optional<ValueId> fold_items(Builder& b, const Node& node) {
  const Shape shape = b.shape(node.output);
  // Only these treat the items of any batch apart.
  const bool apart = traits_of(node.op).spatial || traits_of(node.op).elementwise ||
                     node.as<ConvTranspose>() != nullptr;
  return apart ? fold_as(b, node, shape) : std::nullopt;
}

Graph fold_views(const Graph& graph) {
  constexpr std::array fold{Rule{"fold-views", fold_node, true}};
  constexpr std::array merge{Rule{"merge-reshapes", rules::merge_reshapes}};
  Graph result = rewrite(graph, fold);
  for (Segment& segment : result.segments) segment.repeat = 1;
  renumber_segments(result, [&](const Node& node) { return result.segments[node.origin.segment]; });
  return rewrite(result, merge);
}

}  // namespace edgewise
