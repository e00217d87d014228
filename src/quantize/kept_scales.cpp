#include "quantize/kept_scales.h"

#include "quantize/filters.h"

namespace edgewise {
namespace {

bool is_mark(const Graph& graph, const Node& node) {
  return node.is(UnaryFunction::fake_quantize) && graph.device(node) == Device::npu;
}

/// For each value, the levels that it lies on, or may be rounded to without changing any result.
class Storage {
 public:
  explicit Storage(const Graph& graph) : graph_(graph), flow_(graph), levels_(graph.values.size()) {
    for (const Node& node : graph.nodes) {
      if (is_mark(graph, node)) {
        levels_[node.output] = {{node.as<Unary>()->alpha},
                                static_cast<int32_t>(node.as<Unary>()->beta)};
        round_early(node);
      } else if (graph.device(node) == Device::npu && passes_levels_on(node)) {
        levels_[node.output] = levels_[node.inputs[0]];
      }
    }
  }

  const std::optional<Quantization>& of(ValueId id) const { return levels_[id]; }

 private:
  bool passes_levels_on(const Node& node) const {
    const auto* pad = node.as<Pad>();
    const auto inputs = node.data_inputs();
    return (keeps_scale(node.op) || node.is(UnaryFunction::relu)) &&
           (pad == nullptr || pad->value == 0) && std::ranges::all_of(inputs, [&](ValueId id) {
             return levels_[id] == levels_[inputs[0]];
           });
  }

  /// Rounding commutes with copying, choosing and clipping, so the layer before those can do it.
  void round_early(const Node& mark) {
    std::vector<ValueId> pending{mark.inputs[0]};
    while (!pending.empty()) {
      const ValueId id = pending.back();
      pending.pop_back();
      const Node* node = flow_.producer(id);
      if (node == nullptr || levels_[id] || flow_.sole_consumer(id) == nullptr ||
          graph_.device(*node) != Device::npu) {
        continue;
      }
      levels_[id] = levels_[mark.output];
      if (keeps_scale(node->op) || node->is(UnaryFunction::relu) || node->is(UnaryFunction::clip)) {
        pending.insert(pending.end(), node->data_inputs().begin(), node->data_inputs().end());
      }
    }
  }

  const Graph& graph_;
  Dataflow flow_;
  std::vector<std::optional<Quantization>> levels_;
};

}  // namespace

bool has_own_scales(const Graph& graph) {
  return std::ranges::any_of(graph.nodes, [&](const Node& node) { return is_mark(graph, node); });
}

Graph keep_scales(const Graph& graph, Reporter& reporter) {
  const Storage storage(graph);
  Builder b;
  b.graph = graph;
  b.graph.nodes.clear();
  for (ValueId id = 0; id < std::ssize(graph.values); ++id) {
    if (storage.of(id)) b.graph.values[id].type = {DType::uint8, graph.shape(id), storage.of(id)};
  }
  std::vector<std::string> in_float;
  for (Node node : graph.nodes) {
    b.origin = node.origin;
    if (is_mark(graph, node)) node.op = Unary{};
    const auto is_quantized = [&](ValueId id) { return b.type(id).is_quantized(); };
    bool integer = graph.device(node) == Device::npu && is_quantized(node.inputs[0]);
    if (node.as<Conv>() != nullptr) {
      integer = integer && restore_filters(b, node);
      if (!integer && graph.device(node) == Device::npu) {
        in_float.push_back(node.origin.sources.front());
      }
    } else if (node.as<MatMul>() != nullptr) {
      integer = integer && is_quantized(node.inputs[1]) &&
                graph.shape(node.inputs[0]).back() <= max_integer_depth;
    }
    if (!integer) dequantize_operands(b, node);
    b.graph.nodes.push_back(std::move(node));
  }
  if (!in_float.empty()) {
    reporter.warn(
        "scales-not-kept"_code,
        cat(counted(in_float.size(), "layer"),
            " will run in float, having no 8-bit input or no weights that fit int8"),
        "quantize all layers to 8 bits, with symmetric weights or one scale for each layer",
        in_float);
  }
  return pruned(b.graph);
}

}  // namespace edgewise
