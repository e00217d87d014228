#include "quantize/fusion.h"

#include "ir/builder.h"
#include "kernels/formulas.h"

namespace edgewise {
namespace {

/// The convolution whose sums only that value holds, as they are or as a dense layer's rows.
const Node* layer_behind(const Graph& graph, const Dataflow& flow, ValueId id) {
  const auto sole_producer = [&](ValueId own) {
    return flow.sole_consumer(own) != nullptr ? flow.producer(own) : nullptr;
  };
  const Node* node = sole_producer(id);
  if (node != nullptr && node->as<Reshape>() != nullptr) {
    const Shape& from = graph.shape(node->inputs[0]);
    const Shape& to = graph.shape(id);
    if (from.rank() != 4 || to.rank() == 0 || from.back() != to.back()) return nullptr;
    node = sole_producer(node->inputs[0]);
    if (node == nullptr || node->as<Transpose>() == nullptr ||
        node->as<Transpose>()->order != nchw_to_nhwc()) {
      return nullptr;
    }
    node = sole_producer(node->inputs[0]);
  }
  return node != nullptr && node->as<Conv>() != nullptr ? node : nullptr;
}

/// The layer whose kernel gives that value, before any residual.
const Node* kernel_behind(const Graph& graph, const Dataflow& flow, ValueId id) {
  const Node* node = flow.producer(id);
  if (node == nullptr || node->as<Gain>() == nullptr || flow.sole_consumer(id) == nullptr) {
    return layer_behind(graph, flow, id);
  }
  return layer_behind(graph, flow, flow.producer(node->inputs[0])->inputs[0]);
}

/// The operand that the later of an addition's layers gives, if its kernel can add the other.
std::optional<ValueId> fused_summand(const Graph& graph, const Dataflow& flow, const Node& sum) {
  if (graph.shape(sum.inputs[0]) != graph.shape(sum.inputs[1])) return std::nullopt;
  for (const size_t side : {0, 1}) {
    const Node* layer = kernel_behind(graph, flow, sum.inputs[side]);
    const Node* other = flow.producer(sum.inputs[1 - side]);
    if (layer != nullptr && (other == nullptr || other < layer)) return sum.inputs[side];
  }
  return std::nullopt;
}

/// Has the gain do the work of its reader too, if that scales or shifts its channels.
bool absorb(Builder& b, Node& gain, const Node& reader) {
  const bool scales = reader.is(BinaryFunction::multiply);
  if (!scales && !reader.is(BinaryFunction::add)) return false;
  const ValueId other = reader.inputs[reader.inputs[0] == gain.output ? 1 : 0];
  const Shape line = b.shape(gain.inputs[1]);
  if (b.graph.constant(other) == nullptr || broadcast(b.shape(other), line) != line) return false;
  if (scales) gain.inputs[1] = b.add(reader.op, {gain.inputs[1], other});
  gain.inputs[2] = b.add(reader.op, {gain.inputs[2], other});
  gain.output = reader.output;
  append(gain.origin.sources, reader.origin.sources);
  return true;
}

}  // namespace

Graph with_gains(const Graph& graph, const Scheme& scheme) {
  std::vector<bool> is_stored(graph.values.size());
  for (const ScaleGroup& group : make_plan(graph, scheme).groups) {
    for (const ValueId id : group.members) is_stored[id] = true;
  }
  const Dataflow flow(graph);
  Builder b;
  b.graph = graph;
  b.graph.nodes.clear();
  std::vector<bool> is_absorbed(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (is_absorbed[node.output]) continue;
    const auto* f = node.as<Unary>();
    const Node* reader = flow.sole_consumer(node.output);
    const bool bends = f != nullptr && formulas::bend_of(f->function) != nullptr &&
                       is_stored[node.output] &&
                       (reader == nullptr || reader->as<Gain>() == nullptr);
    const Node* layer = bends ? layer_behind(graph, flow, node.inputs[0]) : nullptr;
    if (layer == nullptr) {
      b.graph.nodes.push_back(node);
      continue;
    }
    const Shape& shape = graph.shape(node.output);
    const Gain op{layer->output == node.inputs[0] ? 1 : shape.rank() - 1};
    b.origin = node.origin;
    Node gain{op, {b.add(node.op, node.inputs)}, node.output, node.origin};
    for (const float start : {1.0F, 0.0F}) {
      gain.inputs.push_back(
          b.constant(Tensor::floats(op.line_of(shape), std::vector(shape[op.axis], start))));
    }
    while (reader != nullptr && is_stored[reader->output] && absorb(b, gain, *reader)) {
      is_absorbed[gain.output] = true;
      reader = flow.sole_consumer(gain.output);
    }
    b.graph.nodes.push_back(std::move(gain));
  }
  return pruned(std::move(b.graph));
}

void fuse_layers(Plan& plan, const Graph& graph) {
  const Dataflow flow(graph);
  std::vector<bool> is_inside(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (node.as<Gain>() != nullptr) {
      is_inside[node.inputs[0]] = is_inside[flow.producer(node.inputs[0])->inputs[0]] = true;
    } else if (node.is(UnaryFunction::leaky_relu) || node.is(UnaryFunction::hard_swish)) {
      is_inside[node.inputs[0]] = layer_behind(graph, flow, node.inputs[0]) != nullptr;
    } else if (const auto summand =
                   node.is(BinaryFunction::add) ? fused_summand(graph, flow, node) : std::nullopt) {
      is_inside[*summand] = true;
    }
  }
  std::erase_if(plan.groups, [&](const ScaleGroup& group) {
    const Node* reader = flow.sole_consumer(group.members.front());
    return std::ranges::any_of(group.members, [&](ValueId id) { return is_inside[id]; }) &&
           (!group.pinned || (reader != nullptr && reader->as<Gain>() != nullptr));
  });
}

}  // namespace edgewise
