#include "quantize/resize.h"

#include "ir/builder.h"

namespace edgewise {
namespace {

bool hold_the_same(const Tensor* a, const Tensor* b) {
  return a != nullptr && b != nullptr && a->type() == b->type() && a->bytes() == b->bytes();
}

bool is_same_step(const Node& a, const Node& b) {
  return operator_label(a.op) == operator_label(b.op) && a.origin.sources == b.origin.sources &&
         a.inputs.size() == b.inputs.size();
}

}  // namespace

Graph with_shapes_of(const Graph& made, const Graph& real, const Graph& other) {
  const auto [own, theirs] = std::ranges::mismatch(real.nodes, other.nodes, is_same_step);
  require(own == real.nodes.end() && theirs == other.nodes.end(), "it has other layers from `",
          (own != real.nodes.end() ? *own : *theirs).origin.sources.back(), "` on");
  Builder b;
  b.graph.segments = made.segments;
  std::vector<ValueId> ids(made.values.size());
  for (ValueId id = 0; id < std::ssize(ids); ++id) {
    if (const Tensor* constant = made.constant(id)) ids[id] = b.constant(*constant);
  }
  for (size_t i = 0; i < made.inputs.size(); ++i) {
    const Value& input = made.values[made.inputs[i]];
    ids[made.inputs[i]] = b.input(input.name, input.type.with_shape(other.shape(other.inputs[i])));
  }
  const auto renumbered = [&](std::span<const ValueId> list) {
    return mapped(list, [&](ValueId id) { return ids[id]; });
  };
  size_t next = 0;
  for (const Node& node : made.nodes) {
    std::vector<ValueId> inputs = renumbered(node.inputs);
    // The quantizer adds nodes that only change a type.
    const bool is_added = next == real.nodes.size() || !is_same_step(node, real.nodes[next]);
    const Node& resized = is_added ? node : other.nodes[next];
    for (size_t i = 0; i < inputs.size() && !is_added; ++i) {
      const Tensor* table = real.constant(real.nodes[next].inputs[i]);
      const Tensor* wanted = other.constant(resized.inputs[i]);
      if (table == nullptr || hold_the_same(table, wanted)) continue;
      require(wanted != nullptr && hold_the_same(table, made.constant(node.inputs[i])),
              "the weights of `", node.origin.sources.back(), "` depend on the shape");
      inputs[i] = b.constant(*wanted);
    }
    b.origin = node.origin;
    const ValueId result = ids[node.output] = b.add(resized.op, inputs, made.type(node.output));
    Value& value = b.graph.values[result];
    value.name = made.values[node.output].name;
    if (is_added) continue;
    value.source_shape = other.values[resized.output].source_shape;
    value.source_order = other.values[resized.output].source_order;
    ++next;
  }
  b.graph.outputs = renumbered(made.outputs);
  b.graph.heads = renumbered(made.heads);
  return pruned(std::move(b.graph));
}

}  // namespace edgewise
