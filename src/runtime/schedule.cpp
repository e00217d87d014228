#include "runtime/schedule.h"
#include "kernels/formulas.h"

namespace edgewise::runtime {
namespace {

bool is_activation(const Node& node, const Graph& graph) {
  if (node.as<Lookup>() == nullptr) return node.as<Unary>() != nullptr;
  return graph.constant(node.inputs[1]) != nullptr && graph.type(node.output).is_quantized();
}

/// Whether both have the same rows, one after another.
bool have_same_rows(const Type& a, const Type& b) {
  return a.elements() == b.elements() && row_length(a) == row_length(b);
}

/// The one reader of the node's result, beyond reshapes that keep its rows.
const Node* next_after(const Node& node, const Graph& graph, const Dataflow& flow) {
  const Type& type = graph.type(node.output);
  const Node* next = flow.sole_consumer(node.output);
  while (next != nullptr && next->as<Reshape>() != nullptr &&
         have_same_rows(graph.type(next->output), type) &&
         graph.type(next->output).stored_like(type)) {
    next = flow.sole_consumer(next->output);
  }
  return next;
}

bool is_gain_of_bend(const Node& node, const Node& activation, const Graph& graph) {
  const auto* f = activation.as<Unary>();
  const auto* gain = node.as<Gain>();
  const Type& type = graph.type(node.inputs[0]);
  return gain != nullptr && f != nullptr && formulas::bend_in(*f) != nullptr &&
         !type.is_quantized() && !graph.type(activation.inputs[0]).is_quantized() &&
         gain->axis == type.shape.rank() - 1 && graph.constant(node.inputs[1]) != nullptr &&
         graph.constant(node.inputs[2]) != nullptr;
}

/// What a convolution can do to its sums before it stores them. `pending` values come after it.
Fused fuse_into(const Node& conv, const Graph& graph, const Dataflow& flow,
                const std::vector<bool>& pending) {
  Fused fused;
  const Node* last = &conv;
  const Node* next = next_after(conv, graph, flow);
  const auto take = [&](const Node*& slot) {
    last = slot = next;
    next = next_after(*last, graph, flow);
  };
  if (next != nullptr && is_activation(*next, graph)) take(fused.activation);
  if (next != nullptr && is_gain_of_bend(*next, *last, graph)) take(fused.gain);
  const bool is_rounded = graph.type(last->output).is_quantized();
  if (next == nullptr || !next->is(BinaryFunction::add) || (fused.gain != nullptr && is_rounded)) {
    return fused;
  }
  const ValueId other = next->inputs[pending[next->inputs[0]] ? 1 : 0];
  const Shape& shape = graph.shape(next->output);
  if (pending[other] || graph.shape(next->inputs[0]) != shape ||
      graph.shape(next->inputs[1]) != shape) {
    return fused;
  }
  fused.residual = other;
  take(fused.sum);
  if (next != nullptr && next->as<Unary>() != nullptr && !graph.type(last->output).is_quantized()) {
    fused.last_activation = next;
  }
  return fused;
}

}  // namespace

std::vector<Launch> schedule(const Graph& graph, bool fuse) {
  const Dataflow flow(graph);
  std::vector<bool> pending(graph.values.size());
  for (const Node& node : graph.nodes) pending[node.output] = true;
  std::vector<Launch> launches;
  for (const Node& node : graph.nodes) {
    if (!pending[node.output]) continue;
    const Fused fused =
        fuse && node.as<Conv>() != nullptr ? fuse_into(node, graph, flow, pending) : Fused{};
    Launch& launch = launches.emplace_back(Launch{&node, fused, node.inputs, fused.result(node)});
    if (fused.sum != nullptr) launch.inputs.push_back(fused.residual);
    for (ValueId id = node.output; id != launch.output; id = flow.sole_consumer(id)->output) {
      pending[id] = false;
    }
    pending[launch.output] = false;
  }
  return launches;
}

}  // namespace edgewise::runtime
