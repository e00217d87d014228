#include "cut/network.h"

#include <cmath>

namespace edgewise {
namespace {

/// Some tails turn centres and sizes into corners with a small matrix of ones and halves.
bool converts_boxes(const Tensor& weights) {
  const auto values = weights.values<float>();
  return weights.elements() <= 64 && std::all_of(values.begin(), values.end(), [](float w) {
           return w == 0 || std::abs(w) == 0.5F || std::abs(w) == 1;
         });
}

/// Whether the node has trained weights. A DFL head takes the mean bin of a softmax with one fixed
/// filter; that is decoding, though it is spelled as a layer.
bool is_layer(const Graph& graph, const Dataflow& flow, const Node& node) {
  int64_t filters = 0;
  ValueId data = node.inputs[0];
  if (node.as<Conv>() != nullptr || node.as<ConvTranspose>() != nullptr) {
    filters = graph.shape(node.inputs[1])[0];
  } else if (node.as<MatMul>() != nullptr) {
    const bool weights_first = graph.constant(node.inputs[0]) != nullptr;
    const Tensor* weights = graph.constant(node.inputs[weights_first ? 0 : 1]);
    if (weights != nullptr && !converts_boxes(*weights)) {
      filters = weights->elements() / graph.shape(node.inputs[0]).back();
    }
    data = node.inputs[weights_first ? 1 : 0];
  }
  const Node* source = filters == 1 ? flow.computing_producer(data) : nullptr;
  while (source != nullptr && source->is(UnaryFunction::fake_quantize)) {
    source = flow.computing_producer(source->inputs[0]);
  }
  return filters > 0 && (source == nullptr || source->as<Softmax>() == nullptr);
}

/// Whether the node carries on what the last layer began, where a tail would start to decode.
bool continues_network(const Graph& graph, const Dataflow& flow, const Node& node) {
  if (const auto* unary = node.as<Unary>()) {
    return unary->function != UnaryFunction::sigmoid && unary->function != UnaryFunction::exp;
  }
  if (const auto* binary = node.as<Binary>()) {
    const auto is_product = [&](ValueId id) {
      return flow.producer(id) != nullptr && flow.producer(id)->as<MatMul>() != nullptr;
    };
    const bool adds = binary->function == BinaryFunction::add;
    const bool residual =
        graph.constant(node.inputs[0]) == nullptr && graph.constant(node.inputs[1]) == nullptr;
    const bool bias = std::any_of(node.inputs.begin(), node.inputs.end(), is_product);
    return binary->function == BinaryFunction::prelu || (adds && (residual || bias));
  }
  return node.as<Shuffle>() != nullptr || node.as<LayerNorm>() != nullptr ||
         (traits_of(node.op).spatial && node.as<Conv>() == nullptr);
}

}  // namespace

Network::Network(const Graph& graph) : graph_(graph), flow_(graph) {
  std::vector<ValueId> layers;
  for (const Node& node : graph.nodes) {
    if (!is_layer(graph, flow_, node)) continue;
    const Node* reader = flow_.sole_consumer(node.output);
    layers.push_back(reader != nullptr && reader->is(UnaryFunction::fake_quantize) ? reader->output
                                                                                   : node.output);
  }
  inside_ = needed_for(graph, layers.empty() ? graph.outputs : layers);
}

void Network::grow(std::span<const ValueId> kept) {
  const auto may_follow = [&](ValueId id) {
    return contains(id) && std::count(kept.begin(), kept.end(), id) == 0;
  };
  for (const Node& node : graph_.nodes) {
    if (inside_[node.output]) continue;
    // A value without a name lies within one of the user's nodes, where no cut can be.
    const bool midway =
        graph_.values[node.inputs[0]].name.empty() && flow_.producer(node.inputs[0]) != nullptr;
    inside_[node.output] = (midway || continues_network(graph_, flow_, node)) &&
                           std::all_of(node.inputs.begin(), node.inputs.end(), may_follow);
  }
}

void Network::extend_to(std::span<const ValueId> values) {
  const std::vector<bool> needed = needed_for(graph_, values);
  for (size_t id = 0; id < needed.size(); ++id) inside_[id] = inside_[id] || needed[id];
}

bool Network::tail_computes() const {
  return std::any_of(graph_.nodes.begin(), graph_.nodes.end(), [&](const Node& node) {
    return !inside_[node.output] && !traits_of(node.op).moves_data;
  });
}

std::vector<ValueId> Network::ends() const {
  std::vector<ValueId> found;
  for (const Node& node : graph_.nodes) {
    const auto readers = flow_.consumers(node.output);
    const bool crosses = std::any_of(readers.begin(), readers.end(),
                                     [&](const Node* n) { return !inside_[n->output]; });
    if (inside_[node.output] && (crosses || flow_.is_result(node.output))) {
      found.push_back(node.output);
    }
  }
  return found;
}

CutPoint Network::describe(ValueId id, Role role, std::optional<int32_t> stride) const {
  const Value& value = graph_.values[id];
  const Node* node = flow_.producer(id);
  // Vendors' parsers want the layer, not the rounding that follows it.
  if (node != nullptr && node->is(UnaryFunction::fake_quantize) &&
      flow_.producer(node->inputs[0]) != nullptr) {
    node = flow_.producer(node->inputs[0]);
  }
  return {value.name, node != nullptr ? node->origin.sources.back() : value.name, role, stride,
          value.shape_in_source()};
}

}  // namespace edgewise
