#include <cmath>

#include "ir/builder.h"
#include "quantize/plan.h"

namespace edgewise {
namespace {

/// Replaces the float weights and bias of a Conv whose input is already quantized.
void quantize_filters(Builder& b, Node& node) {
  constexpr double weight_steps = INT8_MAX;
  constexpr double bias_steps = 1 << 30;  // Leaves the other half of an int32 for the sum.
  const Tensor weights = *b.graph.constant(node.inputs[1]);
  const Tensor bias = *b.graph.constant(node.inputs[2]);
  const double input_scale = b.type(node.inputs[0]).quantization->scale();
  const int64_t depth = Conv::depth(weights.type());
  const auto is_finite = [](const Tensor& tensor) {
    return std::all_of(tensor.values<float>().begin(), tensor.values<float>().end(),
                       [](float x) { return std::isfinite(x); });
  };
  if (!is_finite(weights) || !is_finite(bias)) {
    throw Error(code::not_finite, "a layer's weights hold NaN or infinity",
                "export a checkpoint from before training diverged", node.origin.sources);
  }

  Quantization quantization;
  Tensor levels(Type{DType::int8, weights.shape(), {}});
  Tensor bias_levels(Type{DType::int32, bias.shape(), {}});
  for (int64_t filter = 0; filter < bias.elements(); ++filter) {
    const auto values = weights.values<float>().subspan(filter * depth, depth);
    const double offset = bias.values<float>()[filter];
    double least_scale = std::max(std::abs(offset) / input_scale / bias_steps, 1e-20);
    for (const float w : values) least_scale = std::max(least_scale, std::abs(w) / weight_steps);
    const double scale = quantization.scales.emplace_back(static_cast<float>(least_scale));
    std::transform(values.begin(), values.end(), &levels.mutable_values<int8_t>()[filter * depth],
                   [&](float w) { return static_cast<int8_t>(std::lrint(w / scale)); });
    bias_levels.mutable_values<int32_t>()[filter] =
        static_cast<int32_t>(std::lrint(offset / input_scale / scale));
  }
  node.inputs[1] = b.constant({Type{DType::int8, weights.shape(), quantization}, levels.bytes()});
  node.inputs[2] = b.constant(bias_levels);
}

}  // namespace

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
    if (plan.integer_products[node.output]) {
      if (node.as<Conv>() != nullptr) quantize_filters(b, node);
    } else if (traits_of(node.op).integer_sums) {
      // Quantized operands would make it an integer product.
      for (ValueId& id : node.inputs) {
        if (b.type(id).is_quantized()) id = b.unary(UnaryFunction::identity, id);
      }
    }
    b.graph.nodes.push_back(std::move(node));
  }
  return pruned(b.graph);
}

}  // namespace edgewise
