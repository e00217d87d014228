#include "ir/segments.h"
#include "passes/passes.h"
#include "passes/rules.h"

// [V,C,H,W] and [1,V*C,H,W] are the same memory, so each node is wrapped in a pair of reshapes, and
// those between two folded nodes cancel.

namespace edgewise {
namespace {

using rules::Result;

/// `x`, expanded to the channels of all views and with a batch of 1.
ValueId folded(Rewriter& r, ValueId x, int64_t views, int64_t channels) {
  const Shape shape = with_rank(r.shape(x), 4);
  if (shape[0] == 1 && shape[1] == 1) return x;
  const Shape whole{views, channels, shape[2], shape[3]};
  x = r.reshape(x, shape);
  if (shape != whole) x = r.add(Expand{whole}, {x});
  return r.reshape(x, {1, views * channels, shape[2], shape[3]});
}

ValueId folded(Rewriter& r, ValueId x) { return folded(r, x, r.shape(x)[0], r.shape(x)[1]); }

ValueId repeated(Rewriter& r, ValueId constant, int64_t times) {
  return r.add(Concat{0}, std::vector(times, constant));
}

/// Each view's part of each of `sources`, in turn.
ValueId gather_views(Rewriter& r, std::span<const ValueId> sources, const Slice* channels) {
  std::vector<ValueId> all;
  all.reserve(sources.size());
  for (const ValueId id : sources) all.push_back(folded(r, id));
  std::vector<ValueId> parts;
  for (int64_t view = 0; view < r.shape(sources[0])[0]; ++view) {
    for (size_t i = 0; i < sources.size(); ++i) {
      const Slice own = channels != nullptr ? *channels : Slice::whole(r.shape(sources[i]));
      parts.push_back(
          r.slice(all[i], own.along(0, 0, 1).along(1, view * r.shape(sources[i])[1] + own.starts[1],
                                                   own.shape[1], own.steps[1])));
    }
  }
  return r.add(Concat{1}, std::move(parts));
}

template <class Layer>
ValueId grouped(Rewriter& r, Layer op, const Node& node, int64_t views) {
  op.groups = static_cast<int32_t>(op.groups * views);
  return r.add(op, {folded(r, node.inputs[0]), repeated(r, node.inputs[1], views),
                    repeated(r, node.inputs[2], views)});
}

Result folded_result(Rewriter& r, const Node& node, int64_t views, int64_t channels) {
  const Traits traits = traits_of(node.op);
  if (const auto* conv = node.as<Conv>()) return grouped(r, *conv, node, views);
  if (const auto* conv = node.as<ConvTranspose>()) return grouped(r, *conv, node, views);
  if (traits.elementwise) {
    std::vector<ValueId> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) inputs.push_back(folded(r, id, views, channels));
    return r.add(node.op, std::move(inputs));
  }
  const auto* pad = node.as<Pad>();
  if (traits.spatial || (pad != nullptr && pad->before[1] == 0 && pad->after[1] == 0)) {
    return r.add(node.op, {folded(r, node.inputs[0])});
  }
  if (const auto* slice = node.as<Slice>()) return gather_views(r, node.inputs, slice);
  if (node.as<Concat>() != nullptr && node.as<Concat>()->axis == 1) {
    return gather_views(r, node.inputs, nullptr);
  }
  return std::nullopt;
}

Result fold_node(Rewriter& r, const Node& node) {
  const Shape shape = r.result_type().shape;
  if (r.graph.segments[node.origin.segment].repeat == 1 || shape.rank() != 4 || shape[0] == 1) {
    return std::nullopt;
  }
  const Result result = folded_result(r, node, shape[0], shape[1]);
  if (!result) return std::nullopt;
  return r.reshape(*result, shape);
}

}  // namespace

Graph fold_views(const Graph& graph) {
  constexpr std::array fold{Rule{"fold-views", fold_node}};
  constexpr std::array merge{Rule{"merge-reshapes", rules::merge_reshapes}};
  Graph result = rewrite(graph, fold);
  for (Segment& segment : result.segments) segment.repeat = 1;
  renumber_segments(result, [&](const Node& node) { return result.segments[node.origin.segment]; });
  return rewrite(result, merge);
}

}  // namespace edgewise
