#include "passes/legalize/parts.h"
#include "passes/rules.h"

// Each legalization sees one node, so neighbours leave pairs that cancel and steps a layer absorbs.

namespace edgewise {
namespace {

using rules::Result;

std::optional<Node> mergeable_move(const Rewriter& r, ValueId id) {
  const std::optional<Node> reshape = r.mergeable<Reshape>(id);
  return reshape ? reshape : r.mergeable<Transpose>(id);
}

/// A constant's shape before `move`, if it has at most one long axis and the move keeps that whole.
std::optional<Shape> shape_before(const Rewriter& r, const Node& move, const Shape& constant) {
  const Shape from = r.shape(move.inputs[0]);
  const Shape to = r.shape(move.output);
  const Shape after = with_rank(constant, to.rank());
  if (const auto* op = move.as<Transpose>()) return permute(after, inverse(op->order));
  Shape before = Shape::filled(from.rank(), 1);
  const int axis = first_long_axis(after);
  if (axis == after.rank()) return before;
  for (int own = 0; own < from.rank() && after[axis] == after.product(); ++own) {
    if (from[own] != to[axis] || from.part(0, own).product() != to.part(0, axis).product()) {
      continue;
    }
    before[own] = from[own];
    return before;
  }
  return std::nullopt;
}

/// Brings a bias or an activation up to its convolution, past the moves that legalization added.
Result hoist_to_layer(Rewriter& r, const Node& node) {
  const std::optional<rules::WithConstant> affine = rules::with_constant(r, node);
  if (!(affine && (affine->shifts() || affine->scales())) && node.as<Unary>() == nullptr) {
    return std::nullopt;
  }
  ValueId x = affine ? affine->x : node.inputs[0];
  std::optional<Shape> shape = affine ? r.shape(affine->constant) : Shape{};
  std::vector<Node> moves;
  for (auto move = mergeable_move(r, x); move && shape; move = mergeable_move(r, x)) {
    shape = shape_before(r, *move, *shape);
    x = move->inputs[0];
    moves.push_back(*move);
  }
  if (moves.empty() || !shape || shape->rank() != 4 || (*shape)[1] != shape->product() ||
      !r.mergeable<Conv>(x)) {
    return std::nullopt;
  }
  if (affine) {
    const Node hoisted{node.op, {x, r.reshape(affine->constant, *shape)}, 0, {}};
    x = *rules::fold_affine_into_conv(r, hoisted);
  } else {
    x = r.add(node.op, {x});
  }
  for (auto move = moves.rbegin(); move != moves.rend(); ++move) x = r.add(move->op, {x});
  return x;
}

/// For a convolution that only reorders channels, the source of each.
std::optional<std::vector<int64_t>> channel_order(const Rewriter& r, const Node& node) {
  if (node.as<Conv>() == nullptr) return std::nullopt;
  const int64_t channels = r.shape(node.inputs[0])[1];
  const auto& [y, x] = node.as<Conv>()->window;
  const std::span bias = r.graph.constant(node.inputs[2])->values<float>();
  if (r.shape(node.inputs[1]) != Shape{channels, channels, 1, 1} || y.pads() || x.pads() ||
      y.stride > 1 || x.stride > 1 || std::count(bias.begin(), bias.end(), 0.0F) != channels) {
    return std::nullopt;
  }
  std::vector<int64_t> order(channels);
  for (int64_t filter = 0; filter < channels; ++filter) {
    const std::span row =
        r.graph.constant(node.inputs[1])->values<float>().subspan(filter * channels, channels);
    order[filter] = std::find(row.begin(), row.end(), 1.0F) - row.begin();
    if (order[filter] == channels || std::count(row.begin(), row.end(), 0.0F) != channels - 1) {
      return std::nullopt;
    }
  }
  return order;
}

Result reorder_filters(Rewriter& r, const Node& node) {
  const std::optional<Node> activation = r.mergeable<Unary>(node.inputs[0]);
  const std::optional<Node> layer =
      r.mergeable<Conv>(activation ? activation->inputs[0] : node.inputs[0]);
  const auto order =
      layer && layer->as<Conv>()->groups == 1 ? channel_order(r, node) : std::nullopt;
  if (!order) return std::nullopt;
  const ValueId indices = r.constant(Tensor::integers({std::ssize(*order)}, *order));
  r.origin = layer->origin;
  const ValueId y =
      r.add(layer->op, {layer->inputs[0], r.add(Gather{0}, {layer->inputs[1], indices}),
                        r.add(Gather{0}, {layer->inputs[2], indices})});
  if (!activation) return y;
  r.origin = activation->origin;
  return r.add(activation->op, {y});
}

Result reorder_weights(Rewriter& r, const Node& node) {
  const bool dense = node.as<Conv>() != nullptr && node.as<Conv>()->groups == 1;
  const std::optional<Node> first = dense ? r.mergeable<Conv>(node.inputs[0]) : std::nullopt;
  const auto order = first ? channel_order(r, *first) : std::nullopt;
  if (!order) return std::nullopt;
  std::vector<int64_t> back(order->size(), -1);
  for (int64_t i = 0; i < std::ssize(back); ++i) back[(*order)[i]] = i;
  if (contains(back, -1)) return std::nullopt;
  const ValueId indices = r.constant(Tensor::integers({std::ssize(back)}, back));
  return r.add(node.op,
               {first->inputs[0], r.add(Gather{1}, {node.inputs[1], indices}), node.inputs[2]});
}

}  // namespace

Graph tidy_after_legalizations(Graph graph) {
  constexpr std::array moves{Rule{"merge-reshapes", rules::merge_reshapes},
                             Rule{"merge-transposes", rules::merge_transposes}};
  constexpr std::array layers{Rule{"hoist-to-layer", hoist_to_layer},
                              Rule{"fold-affine-into-conv", rules::fold_affine_into_conv},
                              Rule{"reorder-filters", reorder_filters},
                              Rule{"reorder-weights", reorder_weights}};
  // The first sweep hoists a bias, and the second the activation behind it.
  graph = rewrite(rewrite(rewrite(std::move(graph), moves), layers), layers);
  return rewrite(std::move(graph), moves);
}

}  // namespace edgewise
