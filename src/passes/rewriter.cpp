#include "passes/rewriter.h"

namespace edgewise {

const Node* Rewriter::exclusive_producer(ValueId id) const {
  if (id >= std::ssize(readers_) || readers_[id] != 1 || !producers_[id]) return nullptr;
  return &graph.nodes[*producers_[id]];
}

void Rewriter::absorb(const Node& merged) {
  origin.sources.insert(origin.sources.begin(), merged.origin.sources.begin(),
                        merged.origin.sources.end());
  origin.sources.erase(std::unique(origin.sources.begin(), origin.sources.end()),
                       origin.sources.end());
}

ValueId Rewriter::copy_or_replace(Node node, const Type& type, std::span<const Rule> rules) {
  origin = node.origin;
  for (const Rule& rule : rules) {
    if (const std::optional<ValueId> result = rule.apply(*this, node)) {
      require(graph.type(*result) == type, "the rewrite ", rule.name, " changed a type");
      return *result;
    }
  }
  return add(node.op, std::move(node.inputs), type);
}

Graph rewrite(const Graph& graph, std::span<const Rule> rules) {
  const Dataflow flow(graph);
  Rewriter r;
  r.graph.segments = graph.segments;
  std::vector<ValueId> renumbered(graph.values.size());
  const auto carry_over = [&](ValueId old, ValueId id) {
    renumbered[old] = id;
    if (r.graph.values[id].name.empty()) r.graph.values[id].name = graph.values[old].name;
    r.readers_.resize(r.graph.values.size());
    r.producers_.resize(r.graph.values.size());
    r.readers_[id] += flow.consumers(old).size() + (flow.is_result(old) ? 1 : 0);
    if (!r.graph.nodes.empty() && r.graph.nodes.back().output == id) {
      r.producers_[id] = r.graph.nodes.size() - 1;
    }
  };

  for (const ValueId id : graph.inputs) carry_over(id, r.input({}, graph.type(id)));
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (const Tensor* tensor = graph.constant(id)) carry_over(id, r.constant(*tensor));
  }
  for (Node node : graph.nodes) {
    const ValueId output = node.output;
    for (ValueId& input : node.inputs) input = renumbered[input];
    carry_over(output, r.copy_or_replace(std::move(node), graph.type(output), rules));
  }
  for (const ValueId id : graph.outputs) r.graph.outputs.push_back(renumbered[id]);
  for (const ValueId id : graph.heads) r.graph.heads.push_back(renumbered[id]);
  return pruned(r.graph);
}

}  // namespace edgewise
