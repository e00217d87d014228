#include "ir/graph.h"

#include <numeric>

namespace edgewise {
namespace {

void verify_node(const Graph& graph, const Node& node) {
  const Type& declared = graph.type(node.output);
  const Type inferred = infer_type(node.op, graph.types(node.inputs), graph.layout);
  if (node.as<Conv>() != nullptr || node.as<ConvTranspose>() != nullptr) {
    require(graph.constant(node.inputs[1]) != nullptr && graph.constant(node.inputs[2]) != nullptr,
            "a convolution's weights are not constant");
  }
  const bool quantized_result = inferred.dtype == DType::float32 && declared.holds_activations();
  require(declared.shape == inferred.shape && (declared.stored_like(inferred) || quantized_result),
          "a ", operator_name(node.op), " gives ", inferred.dtype, inferred.shape, " where ",
          declared.dtype, declared.shape, " is declared");
}

}  // namespace

std::optional<float> Graph::number(ValueId id) const {
  const Tensor* tensor = constant(id);
  if (tensor == nullptr || tensor->elements() != 1 || tensor->type().dtype != DType::float32) {
    return std::nullopt;
  }
  return tensor->values<float>()[0];
}

const Node* Graph::producer(ValueId id) const {
  const auto found = std::partition_point(nodes.begin(), nodes.end(),
                                          [&](const Node& node) { return node.output < id; });
  return found != nodes.end() && found->output == id ? &*found : nullptr;
}

std::vector<Type> Graph::types(std::span<const ValueId> ids) const {
  return mapped(ids, [&](ValueId id) { return type(id); });
}

std::vector<ValueId> Graph::results() const {
  std::vector<ValueId> list = outputs;
  append(list, heads);
  return list;
}

Dataflow::Dataflow(const Graph& graph)
    : producers_(graph.values.size()),
      starts_(graph.values.size() + 1),
      results_(graph.values.size()) {
  for (const Node& node : graph.nodes) {
    producers_[node.output] = &node;
    for (const ValueId input : node.inputs) ++starts_[input];
  }
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  consumers_.resize(starts_.back());
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    for (const ValueId input : node->inputs) consumers_[--starts_[input]] = &*node;
  }
  for (const ValueId id : graph.results()) results_[id] = true;
}

const Node* Dataflow::sole_consumer(ValueId id) const {
  return consumers(id).size() == 1 && !results_[id] ? consumers(id).front() : nullptr;
}

const Node* Dataflow::computing_producer(ValueId id) const {
  const Node* node = producer(id);
  while (node != nullptr && traits_of(node->op).moves_data) node = producer(node->inputs[0]);
  return node;
}

std::vector<bool> needed_for(const Graph& graph, std::span<const ValueId> results,
                             std::span<const ValueId> frontier) {
  std::vector<bool> needed(graph.values.size());
  std::vector<bool> given(graph.values.size());
  for (const ValueId id : results) needed[id] = true;
  for (const ValueId id : frontier) given[id] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!needed[node->output] || given[node->output]) continue;
    for (const ValueId input : node->inputs) needed[input] = true;
  }
  return needed;
}

Graph subgraph(Graph graph, std::span<const ValueId> inputs, std::span<const ValueId> outputs,
               std::span<const ValueId> heads) {
  std::vector<ValueId> results(outputs.begin(), outputs.end());
  append(results, heads);
  const std::vector<bool> needed = needed_for(graph, results, inputs);

  Graph part;
  part.segments = graph.segments;
  part.layout = graph.layout;
  part.values.reserve(std::count(needed.begin(), needed.end(), true) + inputs.size());
  std::vector<std::optional<ValueId>> renumbered(graph.values.size());
  const auto define = [&](ValueId id) {
    renumbered[id] = static_cast<ValueId>(part.values.size());
    part.values.push_back(std::move(graph.values[id]));
    return *renumbered[id];
  };
  const auto use = [&](ValueId id) {
    if (renumbered[id]) return *renumbered[id];
    require(graph.constant(id) != nullptr, "the tensor `", graph.values[id].name,
            "` is needed too");
    return define(id);
  };
  for (const ValueId id : inputs) part.inputs.push_back(define(id));
  for (Node& node : graph.nodes) {
    if (!needed[node.output] || renumbered[node.output]) continue;
    for (ValueId& input : node.inputs) input = use(input);
    node.output = define(node.output);
    part.nodes.push_back(std::move(node));
  }
  for (const ValueId id : outputs) part.outputs.push_back(use(id));
  for (const ValueId id : heads) part.heads.push_back(use(id));
  return part;
}

Graph pruned(Graph graph) {
  const std::vector<ValueId> inputs = graph.inputs;
  const std::vector<ValueId> outputs = graph.outputs;
  const std::vector<ValueId> heads = graph.heads;
  return subgraph(std::move(graph), inputs, outputs, heads);
}

bool has_undefined(const Graph& graph) {
  return std::any_of(graph.nodes.begin(), graph.nodes.end(),
                     [](const Node& node) { return is_undefined(node.op); });
}

void verify(const Graph& graph) {
  std::vector<bool> defined;
  for (const Value& value : graph.values) {
    check_type(value.type);
    check_shape(value.source_shape);
    check_permutation(value.source_order, value.source_shape.rank());
    require(value.source_shape.rank() == 0 || value.source_shape.product() == value.type.elements(),
            "a value's source shape does not fit it");
    require(value.constant || !value.type.holds_weights(), "only weights can be ",
            value.type.dtype);
    require(value.type.is_quantized() || value.type.dtype != DType::int4, "a tensor of ",
            value.type.dtype, " has no scale");
    defined.push_back(value.constant.has_value());
  }
  const auto exists = [&](ValueId id) { return id >= 0 && id < std::ssize(defined); };
  const auto use = [&](ValueId id) {
    require(exists(id) && defined[id], "value ", id, " is read before it is made");
  };
  const auto define = [&](ValueId id) {
    require(exists(id) && !defined[id], "value ", id, " cannot be made here");
    defined[id] = true;
  };
  for (const ValueId id : graph.inputs) define(id);
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) use(id);
    define(node.output);
    require(node.origin.segment >= 0 && node.origin.segment < std::ssize(graph.segments),
            "a node is in no segment");
    verify_node(graph, node);
  }
  for (const ValueId id : graph.results()) use(id);
}

Cost cost_of(const Graph& graph) {
  Cost cost;
  for (const Node& node : graph.nodes) {
    const int64_t macs = count_macs(node.op, graph.types(node.inputs), graph.type(node.output));
    cost.macs += macs;
    if (is_quantized_as(graph.type(node.inputs[0]), DType::uint8)) cost.int8_macs += macs;
    if (graph.type(node.inputs[0]).is_quantized()) cost.integer_macs += macs;
  }
  for (const Value& value : graph.values) {
    if (!value.constant) continue;
    cost.constant_bytes += ceil_div(value.type.bytes(), value.type.dtype == DType::int4 ? 2 : 1);
  }
  return cost;
}

std::vector<bool> downstream_of(const Graph& graph, std::span<const ValueId> sources) {
  std::vector<bool> reached(graph.values.size());
  for (const ValueId id : sources) reached[id] = true;
  for (const Node& node : graph.nodes) {
    if (std::ranges::any_of(node.inputs, [&](ValueId id) { return reached[id]; })) {
      reached[node.output] = true;
    }
  }
  return reached;
}

}  // namespace edgewise
