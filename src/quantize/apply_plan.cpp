#include "quantize/filters.h"
#include "quantize/plan.h"

namespace edgewise {

Graph apply_plan(const Graph& graph, const Plan& plan) {
  Builder b;
  b.graph = graph;
  b.graph.nodes.clear();
  for (const ScaleGroup& group : plan.groups) {
    for (const ValueId id : group.members) {
      b.graph.values[id].type = {DType::uint8, graph.shape(id), group.quantization};
    }
  }
  for (Node node : graph.nodes) {
    b.origin = node.origin;
    if (plan.scheme.coverage == Coverage::everything && graph.device(node) == Device::npu &&
        b.type(node.output).is_quantized()) {
      quantize_constants(b, node);
    }
    if (plan.integer_products[node.output]) {
      if (node.as<Conv>() != nullptr) quantize_filters(b, node, plan.scheme.weights_per_channel);
    } else {
      dequantize_operands(b, node);
    }
    b.graph.nodes.push_back(std::move(node));
  }
  return pruned(b.graph);
}

}  // namespace edgewise
