#include "runtime/schedule.h"

namespace edgewise::runtime {
namespace {

bool is_activation(const Node& node, const Graph& graph) {
  if (node.as<Lookup>() == nullptr) return node.as<Unary>() != nullptr;
  return graph.constant(node.inputs[1]) != nullptr && graph.type(node.output).is_quantized();
}

/// What a convolution can do to its sums before it stores them. `pending` values come after it.
Fused fuse_into(const Node& conv, const Graph& graph, const Dataflow& flow,
                const std::vector<bool>& pending) {
  Fused fused;
  const Node* next = flow.sole_consumer(conv.output);
  if (next != nullptr && is_activation(*next, graph)) {
    fused.activation = next;
    next = flow.sole_consumer(next->output);
  }
  if (next == nullptr || !next->is(BinaryFunction::add)) return fused;
  const ValueId other = next->inputs[next->inputs[0] == fused.result(conv) ? 1 : 0];
  if (pending[other] || graph.shape(other) != graph.shape(conv.output)) return fused;
  fused.sum = next;
  fused.residual = other;
  next = flow.sole_consumer(next->output);
  if (next != nullptr && next->as<Unary>() != nullptr &&
      !graph.type(fused.sum->output).is_quantized()) {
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
    for (const Node* done : {&node, fused.activation, fused.sum, fused.last_activation}) {
      if (done != nullptr) pending[done->output] = false;
    }
  }
  return launches;
}

}  // namespace edgewise::runtime
