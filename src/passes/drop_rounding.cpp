#include "passes/passes.h"
#include "passes/rewriter.h"

namespace edgewise {
namespace {

std::optional<ValueId> drop_mark(Rewriter& r, const Node& node) {
  if (!node.is(UnaryFunction::fake_quantize) || r.graph.device(node) == Device::host) {
    return std::nullopt;
  }
  const ValueId x = node.inputs[0];
  const std::optional<Node> source = r.before(x);
  const bool may_be_negative =
      source && (count_macs(source->op, r.graph.types(source->inputs), r.type(x)) > 0 ||
                 source->is(BinaryFunction::add));
  const Unary& mark = *node.as<Unary>();
  // Quantizers leave out a ReLU or a ReLU6 whose work the saturation does.
  if (!may_be_negative || mark.beta != 0) return x;
  return r.unary(UnaryFunction::clip, x, 0, UINT8_MAX * mark.alpha);
}

}  // namespace

Graph drop_rounding(Graph graph) {
  return rewrite(std::move(graph), std::array{Rule{"drop-mark", drop_mark}});
}

}  // namespace edgewise
