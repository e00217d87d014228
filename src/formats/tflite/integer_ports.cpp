#include "formats/tflite/integer_ports.h"

#include <cmath>

namespace edgewise::tflite_format {
namespace {

using B = BinaryFunction;

bool is_bytes(const Type& type) {
  return !type.is_quantized() && (type.dtype == DType::int8 || type.dtype == DType::uint8);
}

bool rearranges(const Node* node) {
  return node != nullptr && (node->as<Reshape>() != nullptr || node->as<Transpose>() != nullptr);
}

std::optional<float> operand(const Graph& graph, const Node* node, B function) {
  return node != nullptr && node->is(function) ? graph.number(node->inputs[1]) : std::nullopt;
}

std::optional<Levels> sound_levels(DType dtype, std::optional<float> scale,
                                   std::optional<float> zero) {
  const float lowest = dtype == DType::int8 ? INT8_MIN : 0;
  if (!scale || !zero || !std::isfinite(*scale) || *scale <= 0 || *zero != std::floor(*zero) ||
      *zero < lowest || *zero > lowest + UINT8_MAX) {
    return std::nullopt;
  }
  return Levels{dtype, *scale, static_cast<int32_t>(*zero)};
}

/// Casting does not saturate in TFLite, and quantizing does, so the two agree only on the levels.
bool lies_on(const Graph& graph, const Dataflow& flow, ValueId id, const Levels& levels) {
  const Quantization ours{{levels.scale},
                          levels.zero_point - (levels.dtype == DType::int8 ? INT8_MIN : 0)};
  const Node* producer = flow.producer(id);
  while (!graph.type(id).is_quantized() && producer != nullptr) {
    if (producer->is(UnaryFunction::fake_quantize)) {
      const Unary& mark = *producer->as<Unary>();
      return ours == Quantization{{mark.alpha}, static_cast<int32_t>(mark.beta)};
    }
    if (!rearranges(producer) && !producer->is(UnaryFunction::identity)) return false;
    id = producer->inputs[0];
    producer = flow.producer(id);
  }
  return graph.type(id).quantization == ours;
}

}  // namespace

std::vector<IntegerPort> integer_inputs(const Graph& graph, const Dataflow& flow) {
  std::vector<IntegerPort> ports;
  for (const ValueId input : graph.inputs) {
    if (!is_bytes(graph.type(input))) continue;
    std::vector<const Node*> nodes{flow.sole_consumer(input)};
    const auto next = [&] {
      nodes.push_back(nodes.back() != nullptr ? flow.sole_consumer(nodes.back()->output) : nullptr);
      return nodes.back();
    };
    while (rearranges(nodes.back())) next();
    const Node* cast = nodes.back();
    const std::optional<float> zero = operand(graph, next(), B::subtract);
    const std::optional<float> scale = operand(graph, next(), B::multiply);
    const std::optional<Levels> levels = sound_levels(graph.type(input).dtype, scale, zero);
    if (levels && cast->as<Cast>() != nullptr && graph.type(cast->output).is_real() &&
        graph.shape(cast->output) == graph.shape(nodes.back()->output)) {
      ports.push_back({input, cast->inputs[0], nodes.back()->output, *levels, nodes});
    }
  }
  return ports;
}

std::vector<IntegerPort> integer_outputs(const Graph& graph, const Dataflow& flow) {
  std::vector<IntegerPort> ports;
  for (const ValueId output : graph.outputs) {
    if (!is_bytes(graph.type(output)) || !flow.consumers(output).empty()) continue;
    std::vector<const Node*> nodes{flow.producer(output)};
    const auto previous = [&] {
      const Node* node = nodes.back();
      const bool alone = node != nullptr && flow.sole_consumer(node->inputs[0]) != nullptr;
      nodes.push_back(alone ? flow.producer(node->inputs[0]) : nullptr);
      return nodes.back();
    };
    while (rearranges(nodes.back())) previous();
    const Node* cast = nodes.back();
    const std::optional<float> zero = operand(graph, previous(), B::add);
    const Node* round = previous();
    const std::optional<float> scale = operand(graph, previous(), B::divide);
    const std::optional<Levels> levels = sound_levels(graph.type(output).dtype, scale, zero);
    if (!levels || cast->as<Cast>() == nullptr || !round->is(UnaryFunction::round)) continue;
    const ValueId reals = nodes.back()->inputs[0];
    if (graph.shape(reals) == graph.shape(cast->output) && lies_on(graph, flow, reals, *levels)) {
      ports.push_back({output, cast->output, reals, *levels, nodes});
    }
  }
  return ports;
}

}  // namespace edgewise::tflite_format
