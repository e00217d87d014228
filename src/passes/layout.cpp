#include "passes/rules.h"
#include "tensor/memory_order.h"

// A channels-last model arrives with a pair of transposes around each convolution. The second of
// each pair sinks through what follows, until it meets the first of the next and both vanish.

namespace edgewise::rules {
namespace {

std::optional<ValueId> before_channels_last(const Rewriter& r, ValueId id) {
  const std::optional<Node> node = r.before<Transpose>(id);
  return node && node->as<Transpose>()->order == nchw_to_nhwc() ? std::optional(node->inputs[0])
                                                                : std::nullopt;
}

}  // namespace

Result merge_reshapes(Rewriter& r, const Node& node) {
  const auto first =
      node.as<Reshape>() != nullptr ? r.before<Reshape>(node.inputs[0]) : std::nullopt;
  if (!first) return std::nullopt;
  r.absorb(*first);
  return r.reshape(first->inputs[0], node.as<Reshape>()->shape);
}

Result merge_slices(Rewriter& r, const Node& node) {
  const auto first = node.as<Slice>() != nullptr ? r.before<Slice>(node.inputs[0]) : std::nullopt;
  if (!first || r.result_type().elements() == 0) return std::nullopt;
  const Slice& outer = *first->as<Slice>();
  Slice both = *node.as<Slice>();
  for (int axis = 0; axis < both.shape.rank(); ++axis) {
    both.starts[axis] = outer.starts[axis] + both.starts[axis] * outer.steps[axis];
    both.steps[axis] = both.shape[axis] > 1 ? both.steps[axis] * outer.steps[axis] : 1;
  }
  r.absorb(*first);
  return r.slice(first->inputs[0], both);
}

Result merge_transposes(Rewriter& r, const Node& node) {
  const auto first =
      node.as<Transpose>() != nullptr ? r.before<Transpose>(node.inputs[0]) : std::nullopt;
  if (!first) return std::nullopt;
  r.absorb(*first);
  return r.transpose(first->inputs[0],
                     permute(first->as<Transpose>()->order, node.as<Transpose>()->order));
}

Result sink_transpose(Rewriter& r, const Node& node) {
  const std::optional<Operator> op =
      r.result_type().shape.rank() == 4 ? reordered(node.op, nhwc_to_nchw()) : std::nullopt;
  const auto is_free_to_move = [&](ValueId id) {
    return before_channels_last(r, id) || r.graph.constant(id) != nullptr ||
           only_moves_unit_axes(with_rank(r.shape(id), 4), nhwc_to_nchw());
  };
  const auto is_transposed = [&](ValueId id) { return before_channels_last(r, id).has_value(); };
  // A concatenation may also join a channels-last input to features: one transpose moves, none is
  // added.
  if (!op || std::ranges::none_of(node.inputs, is_transposed) ||
      std::ranges::count_if(node.inputs, is_free_to_move) + 1 < std::ssize(node.inputs)) {
    return std::nullopt;
  }
  std::vector<ValueId> inputs;
  inputs.reserve(node.inputs.size());
  for (const ValueId id : node.inputs) {
    const std::optional<ValueId> moved = before_channels_last(r, id);
    inputs.push_back(moved ? *moved
                           : r.transpose(r.reshape(id, with_rank(r.shape(id), 4)), nhwc_to_nchw()));
  }
  return r.transpose(r.add(*op, std::move(inputs)), nchw_to_nhwc());
}

Result transpose_as_reshape(Rewriter& r, const Node& node) {
  const auto* transpose = node.as<Transpose>();
  if (transpose == nullptr || !only_moves_unit_axes(r.shape(node.inputs[0]), transpose->order)) {
    return std::nullopt;
  }
  const std::optional<Node> first = r.before<Reshape>(node.inputs[0]);
  if (first) r.absorb(*first);
  return r.reshape(first ? first->inputs[0] : node.inputs[0], r.result_type().shape);
}

}  // namespace edgewise::rules
