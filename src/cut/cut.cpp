#include "cut/cut.h"

#include "cut/heads.h"

namespace edgewise {
namespace {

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
    if (weights != nullptr) filters = weights->elements() / graph.shape(node.inputs[0]).back();
    data = node.inputs[weights_first ? 1 : 0];
  }
  const Node* source = filters == 1 ? flow.computing_producer(data) : nullptr;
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
  return traits_of(node.op).spatial && node.as<Conv>() == nullptr;
}

/// For each value, whether the network makes it. Inputs and constants count as its own.
class Network {
 public:
  /// Ends at the last layers.
  explicit Network(const Graph& graph) : graph_(graph), flow_(graph) {
    std::vector<ValueId> layers;
    for (const Node& node : graph.nodes) {
      if (is_layer(graph, flow_, node)) layers.push_back(node.output);
    }
    inside_ = needed_for(graph, layers.empty() ? graph.outputs : layers);
  }

  bool contains(ValueId id) const { return inside_[id] || flow_.producer(id) == nullptr; }

  /// Takes in the last activations and pools, and a tail that would only move data.
  void grow() {
    bool tail_computes = false;
    for (const Node& node : graph_.nodes) {
      if (inside_[node.output]) continue;
      // A value without a name lies within one of the user's nodes, where no cut can be.
      const bool midway =
          graph_.values[node.inputs[0]].name.empty() && flow_.producer(node.inputs[0]) != nullptr;
      inside_[node.output] = (midway || continues_network(graph_, flow_, node)) &&
                             std::all_of(node.inputs.begin(), node.inputs.end(),
                                         [&](ValueId id) { return contains(id); });
      tail_computes |= !inside_[node.output] && !traits_of(node.op).moves_data;
    }
    if (!tail_computes) inside_.assign(inside_.size(), true);
  }

  bool has_tail() const { return !read_by_tail().empty(); }

  std::vector<ValueId> read_by_tail() const { return ends(false); }

  /// What the tail reads, and with `outputs_too` what leaves the model without passing through it.
  std::vector<ValueId> ends(bool outputs_too) const {
    std::vector<ValueId> found;
    for (const Node& node : graph_.nodes) {
      const auto& readers = flow_.consumers(node.output);
      const bool crosses = std::any_of(readers.begin(), readers.end(),
                                       [&](const Node* n) { return !inside_[n->output]; });
      if (inside_[node.output] && (crosses || (outputs_too && flow_.is_result(node.output)))) {
        found.push_back(node.output);
      }
    }
    return found;
  }

  CutPoint describe(ValueId id, Role role, std::optional<int32_t> stride) const {
    return {graph_.values[id].name, flow_.producer(id)->origin.sources.back(), role, stride,
            graph_.shape(id)};
  }

 private:
  const Graph& graph_;
  Dataflow flow_;
  std::vector<bool> inside_;
};

}  // namespace

void cut_tail(Model& model) {
  auto& [description, graph] = model;
  Network network(graph);
  if (const auto found = recognise_detector(model, network.read_by_tail())) {
    description.detector = found->detector;
    for (const Head& head : found->heads) {
      graph.heads.push_back(head.value);
      description.cut.push_back(network.describe(head.value, head.role, head.stride));
    }
  } else {
    network.grow();
    if (!network.has_tail()) return;
    for (const ValueId id : network.ends(true)) {
      description.cut.push_back(network.describe(id, Role::features, std::nullopt));
    }
  }
  graph.segments = {{Device::npu}, {Device::host}};
  for (Node& node : graph.nodes) node.origin.segment = network.contains(node.output) ? 0 : 1;
  std::stable_partition(graph.nodes.begin(), graph.nodes.end(),
                        [](const Node& node) { return node.origin.segment == 0; });
}

std::optional<Classifier> recognise_classifier(const Model& model) {
  const auto& [description, graph] = model;
  if (description.inputs.size() != 1 || !description.inputs[0].layout ||
      graph.outputs.size() != 1) {
    return std::nullopt;
  }
  const Type& output = graph.type(graph.outputs[0]);
  const int64_t classes = output.elements();
  if (!output.is_real() || classes < 2 || !output.shape.contains(classes)) return std::nullopt;
  const Node* last = Dataflow(graph).computing_producer(graph.outputs[0]);
  if (last == nullptr) return std::nullopt;
  const bool sigmoid =
      last->as<Unary>() != nullptr && last->as<Unary>()->function == UnaryFunction::sigmoid;
  return Classifier{static_cast<int32_t>(classes), last->as<Softmax>() == nullptr && !sigmoid};
}

}  // namespace edgewise
