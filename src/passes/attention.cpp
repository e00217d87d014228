// What exporters put around attention, and that does nothing for fixed shapes.

#include <cmath>

#include "passes/rules.h"

namespace edgewise::rules {
namespace {

/// Whether it comes from a product by way of finite constants alone, so that no row is all masked.
bool is_unmasked(const Rewriter& r, ValueId scores) {
  const std::optional<Node> node = r.before(scores);
  if (!node || node->as<MatMul>() != nullptr) return node.has_value();
  const std::optional<WithConstant> step = with_constant(r, *node);
  return step && (step->shifts() || step->scales()) &&
         std::ranges::all_of(r.graph.constant(step->constant)->values<float>(),
                             [](float x) { return std::isfinite(x); }) &&
         is_unmasked(r, step->x);
}

}  // namespace

Result drop_empty_mask(Rewriter& r, const Node& node) {
  const std::optional<Node> sum =
      node.as<Softmax>() != nullptr ? r.mergeable<Binary>(node.inputs[0]) : std::nullopt;
  const std::optional<WithConstant> mask = sum ? with_constant(r, *sum) : std::nullopt;
  if (!mask || !mask->shifts() ||
      std::ranges::any_of(r.graph.constant(mask->constant)->values<float>(),
                          [](float x) { return x != 0; })) {
    return std::nullopt;
  }
  r.absorb(*sum);
  return r.add(node.op, {mask->x});
}

/// PyTorch gives 0 where a softmax has given NaN, as it does for a row that is all masked.
Result drop_softmax_guard(Rewriter& r, const Node& node) {
  if (node.as<Select>() == nullptr || r.graph.number(node.inputs[1]) != 0.0F) return std::nullopt;
  const std::optional<Node> softmax = r.before<Softmax>(node.inputs[2]);
  const std::optional<Node> negation = r.before<Compare>(node.inputs[0]);
  const std::optional<Node> test = negation ? r.before<Compare>(negation->inputs[0]) : std::nullopt;
  if (!softmax || !test || r.result_type() != r.type(softmax->output) ||
      !is_unmasked(r, softmax->inputs[0])) {
    return std::nullopt;
  }
  const Tensor* other = r.graph.constant(negation->inputs[1]);
  if (test->as<Compare>()->comparison != Comparison::equal ||
      negation->as<Compare>()->comparison != Comparison::equal ||
      test->inputs != std::vector{softmax->output, softmax->output} || other == nullptr ||
      other->bytes() != std::string(1, 0)) {
    return std::nullopt;
  }
  r.absorb(*negation);
  r.absorb(*test);
  r.absorb(*softmax);
  return r.add(softmax->op, softmax->inputs);
}

}  // namespace edgewise::rules
