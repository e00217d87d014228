#include "passes/rewriter.h"

#include <utility>
#include "base/rewrite_log.h"

namespace edgewise {

std::optional<Node> Rewriter::before(ValueId id) const {
  const Node* node = graph.producer(id);
  return node != nullptr && node->origin.segment == origin.segment ? std::optional(*node)
                                                                   : std::nullopt;
}

void Rewriter::take_name(ValueId id, const Value& from) {
  Value& value = graph.values[id];
  if (!value.name.empty() || from.name.empty()) return;
  value.name = from.name;
  value.source_shape = from.source_shape;
  value.source_order = from.source_order;
  // The transpose may vanish later, and what it reads is the same tensor in another order.
  const std::optional<Node> transpose = before<Transpose>(id);
  if (!transpose) return;
  const Permutation back = inverse(transpose->as<Transpose>()->order);
  take_name(transpose->inputs[0],
            {from.name,
             {},
             {},
             from.shape_in_source(),
             from.source_shape.rank() > 0 ? permute(from.source_order, back) : back});
}

void Rewriter::release(ValueId constant) {
  if (constant >= std::ssize(readers_) || readers_[constant] <= 1) {
    graph.values[constant].constant.reset();
  }
}

void Rewriter::absorb(const Node& merged) {
  origin.sources.insert(origin.sources.begin(), merged.origin.sources.begin(),
                        merged.origin.sources.end());
  origin.sources.erase(std::unique(origin.sources.begin(), origin.sources.end()),
                       origin.sources.end());
}

ValueId Rewriter::copy_or_replace(Node node, const Type& type, std::span<const Rule> rules) {
  origin = node.origin;
  result_type_ = type;
  for (const Rule& rule : rules) {
    if (!rule.is_required && !RewriteLog::allows(rule.name, node.origin.sources)) continue;
    if (const std::optional<ValueId> result = rule.apply(*this, node)) {
      if (!rule.is_required) RewriteLog::record(rule.name, node.origin.sources);
      require(graph.type(*result) == type, "the rewrite ", rule.name, " changed a type");
      return *result;
    }
  }
  return add(node.op, std::move(node.inputs), type);
}

Graph rewrite(Graph graph, std::span<const Rule> rules) {
  const Dataflow flow(graph);
  Rewriter r;
  r.graph.segments = graph.segments;
  r.graph.values.reserve(2 * graph.values.size());
  r.graph.nodes.reserve(2 * graph.nodes.size());
  std::vector<ValueId> renumbered(graph.values.size());
  const auto carry_over = [&](ValueId old, ValueId id) {
    renumbered[old] = id;
    r.take_name(id, graph.values[old]);
    r.readers_.resize(r.graph.values.size());

    r.readers_[id] += flow.consumers(old).size() + (flow.is_result(old) ? 1 : 0);
  };

  for (const ValueId id : graph.inputs) carry_over(id, r.input({}, graph.type(id)));
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (auto tensor = std::exchange(graph.values[id].constant, {})) {
      carry_over(id, r.constant(*tensor));
    }
  }
  for (Node& node : graph.nodes) {
    const ValueId output = node.output;
    for (ValueId& input : node.inputs) input = renumbered[input];
    carry_over(output, r.copy_or_replace(std::move(node), graph.type(output), rules));
  }
  for (const ValueId id : graph.outputs) r.graph.outputs.push_back(renumbered[id]);
  for (const ValueId id : graph.heads) r.graph.heads.push_back(renumbered[id]);
  return pruned(std::move(r.graph));
}

}  // namespace edgewise
