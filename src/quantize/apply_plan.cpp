#include "quantize/filters.h"
#include "quantize/plan.h"
#include "quantize/ranges.h"

namespace edgewise {
namespace {

Type storage_of(const ScaleGroup& group, const Scheme& scheme) {
  if (group.dtype == DType::float32) return {};
  if (group.dtype == DType::uint8) return {group.dtype, {}, group.quantization};
  // 16 bits can spare one for values beyond those of calibration, unless symmetry has taken it.
  const float headroom = scheme.symmetric_activations ? 1.125F : 2;
  const auto widened = [&](float x) { return std::isfinite(headroom * x) ? headroom * x : x; };
  const Range range{widened(group.extent.low), widened(group.extent.high)};
  return {group.dtype, {}, covering(range, scheme.symmetric_activations, group.dtype)};
}

}  // namespace

Graph apply_plan(const Graph& graph, const Plan& plan) {
  const Dataflow flow(graph);
  Builder b;
  b.graph = graph;
  b.graph.nodes.clear();
  for (const ScaleGroup& group : plan.groups) {
    const Type storage = storage_of(group, plan.scheme);
    for (const ValueId id : group.members) {
      b.graph.values[id].type = storage.with_shape(graph.shape(id));
    }
  }
  for (Node node : graph.nodes) {
    b.origin = node.origin;
    if (plan.scheme.coverage == Coverage::everything && graph.device(node) == Device::npu &&
        b.type(node.output).is_quantized()) {
      quantize_constants(b, node);
    }
    if (const Node* reader = flow.sole_consumer(node.output);
        reader != nullptr && reader->as<Gain>() != nullptr) {
      std::get<Unary>(node.op).alpha = 1;  // By its Bend.
    }
    const DType weights = plan.products[node.output].dtype;
    const bool integer = weights != DType::float32 && b.type(node.inputs[0]).is_quantized();
    if (integer && node.as<Conv>() != nullptr) {
      quantize_filters(b, node, weights, plan.scheme.weights_per_channel);
    } else if (!integer || !is_quantized_as(b.type(node.inputs[1]), DType::uint8)) {
      dequantize_operands(b, node);
    }
    b.graph.nodes.push_back(std::move(node));
  }
  return pruned(b.graph);
}

}  // namespace edgewise
