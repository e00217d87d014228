#include "pipeline/divergence.h"

#include "compile/compile.h"
#include "ir/emulator.h"
#include "quantize/difference.h"

namespace edgewise {
namespace {

const Tensor* twin_of(const Value& value, const NamedTensors& tensors) {
  const auto found = tensors.find(value.name);
  return found != tensors.end() && found->second.elements() == value.type.elements()
             ? &found->second
             : nullptr;
}

double agreement(const Tensor& found, const Tensor& expected) {
  Difference difference;
  difference.add(found.values<float>(), expected.values<float>());
  return (difference.is_negligible() ? Difference() : difference).snr_db();
}

/// The fault may lie in any node since the last tensor that was compared. Weights are the likeliest
/// place.
Divergence blame(const Graph& graph, const Node& last, const std::vector<bool>& compared,
                 double snr_db) {
  const Dataflow flow(graph);
  const Node* culprit = &last;
  for (const Node* node = &last; node != nullptr && !node->inputs.empty();) {
    if (node->as<Conv>() != nullptr || node->as<MatMul>() != nullptr) {
      culprit = node;
      break;
    }
    node = compared[node->inputs[0]] ? nullptr : flow.producer(node->inputs[0]);
  }
  const std::string& tensor = graph.values[last.output].name;
  const std::vector<std::string>& sources = culprit->origin.sources;
  return {sources.empty() ? tensor : sources.front(), operator_label(culprit->op), tensor, snr_db};
}

Tensor in_graph_form(const Value& value, const Tensor& source) {
  if (value.source_shape.rank() == 0) return source.reshaped(value.type.shape);
  const Tensor own = source.reshaped(value.source_shape);
  return transposed(own, value.source_order).reshaped(value.type.shape);
}

}  // namespace

std::optional<Divergence> first_divergence(const Graph& graph, const NamedTensors& found,
                                           const NamedTensors& expected, double tolerance_db) {
  // Further above the tolerance, a fall is only rounding.
  double lowest = tolerance_db + 25;
  double steepest = 0;
  std::optional<Divergence> first;
  std::vector<bool> compared(graph.values.size());
  for (const Node& node : graph.nodes) {
    const Tensor* own = twin_of(graph.values[node.output], found);
    const Tensor* right = twin_of(graph.values[node.output], expected);
    if (own == nullptr || right == nullptr) continue;
    compared[node.output] = true;
    const double snr_db = agreement(*own, *right);
    if (lowest - snr_db > steepest) {
      steepest = lowest - snr_db;
      first = blame(graph, node, compared, snr_db);
    }
    if (snr_db < tolerance_db) break;
    lowest = std::min(lowest, snr_db);
  }
  return first;
}

std::optional<Divergence> first_faulty_layer(const Graph& graph, std::span<const Tensor> inputs,
                                             const NamedTensors& expected, double tolerance_db) {
  const Dataflow flow(graph);
  std::vector<std::optional<Tensor>> known = mapped(graph.values, &Value::constant);
  for (size_t i = 0; i < inputs.size(); ++i) {
    known[graph.inputs[i]] = stored_as(inputs[i], graph.type(graph.inputs[i]));
  }
  const std::vector<bool> needed =
      needed_for(graph, graph.heads.empty() ? graph.outputs : graph.heads);
  std::optional<Divergence> worst;
  std::vector<bool> compared(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (!needed[node.output]) continue;
    std::vector<Tensor> operands;
    operands.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) operands.push_back(known[id].value());
    const Value& value = graph.values[node.output];
    const Tensor& own = known[node.output].emplace(evaluate(node.op, operands, value.type));
    const Tensor* right = twin_of(value, expected);
    // What only an activation reads may be cut off where that is flat.
    const Node* reader = flow.sole_consumer(node.output);
    if (right == nullptr || !(value.type.is_quantized() || value.type.dtype == DType::float32) ||
        (reader != nullptr && reader->as<Unary>() != nullptr)) {
      continue;
    }
    compared[node.output] = true;
    const double snr_db = agreement(in_source_form(value, own.view()), *right);
    if (!worst || snr_db < worst->snr_db) worst = blame(graph, node, compared, snr_db);
    if (snr_db < tolerance_db) break;
    known[node.output] = stored_as(in_graph_form(value, *right), value.type);
  }
  return worst;
}

}  // namespace edgewise
