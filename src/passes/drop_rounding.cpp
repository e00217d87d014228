#include "passes/passes.h"
#include "passes/rewriter.h"

namespace edgewise {
namespace {

/// Whether the graph shows that the value is not below zero.
bool is_never_negative(const Rewriter& r, ValueId id, int depth = 0) {
  using U = UnaryFunction;
  constexpr int most_depth = 12;
  if (const Tensor* tensor = r.graph.constant(id)) {
    const Tensor reals = tensor->converted(DType::float32);
    return std::all_of(reals.values<float>().begin(), reals.values<float>().end(),
                       [](float x) { return x >= 0; });
  }
  const Node* node = r.graph.producer(id);
  if (node == nullptr) return false;
  if (node->as<Softmax>() != nullptr || node->is(U::relu) || node->is(U::sigmoid) ||
      node->is(U::hard_sigmoid) || node->is(U::exp) || node->is(U::abs)) {
    return true;
  }
  if (node->is(U::clip)) return node->as<Unary>()->alpha >= 0;
  const auto holds = [&](ValueId input) {
    return depth < most_depth && is_never_negative(r, input, depth + 1);
  };
  if (node->is(BinaryFunction::add) || node->is(BinaryFunction::multiply)) {
    return holds(node->inputs[0]) && holds(node->inputs[1]);
  }
  const auto* pad = node->as<Pad>();
  return (keeps_scale(node->op) || node->as<Pool>() != nullptr) &&
         (pad == nullptr || pad->value >= 0) &&
         std::all_of(node->data_inputs().begin(), node->data_inputs().end(), holds);
}

/// Whether the value is an input, rearranged or taken from its integers. Its levels were chosen to
/// hold it.
bool is_input(const Graph& graph, ValueId id) {
  const Node* node = graph.producer(id);
  while (node != nullptr && (node->as<Cast>() != nullptr || keeps_scale(node->op))) {
    if (node->inputs.size() != 1) return false;
    node = graph.producer(node->inputs[0]);
  }
  if (node == nullptr) return true;
  if (!node->is(BinaryFunction::multiply)) return false;
  const Node* steps = graph.producer(node->inputs[0]);
  const Node* cast = steps != nullptr && steps->is(BinaryFunction::subtract)
                         ? graph.producer(steps->inputs[0])
                         : steps;
  return cast != nullptr && cast->as<Cast>() != nullptr;
}

std::optional<ValueId> drop_mark(Rewriter& r, const Node& node) {
  if (!node.is(UnaryFunction::fake_quantize) || r.graph.device(node) == Device::host) {
    return std::nullopt;
  }
  const ValueId x = node.inputs[0];
  const Unary& mark = *node.as<Unary>();
  // Quantizers leave out a ReLU or a ReLU6 whose work the saturation does.
  const bool may_clip = mark.beta == UINT8_MAX || (mark.beta == 0 && !is_never_negative(r, x));
  if (!may_clip || is_input(r.graph, x)) return x;
  return r.unary(UnaryFunction::clip, x, 0 - mark.beta * mark.alpha,
                 (UINT8_MAX - mark.beta) * mark.alpha);
}

}  // namespace

Graph drop_rounding(Graph graph) {
  return rewrite(std::move(graph), std::array{Rule{"drop-mark", drop_mark, true}});
}

}  // namespace edgewise
