#include "targets/scales.h"

#include "base/reflect.h"
#include "ir/emulator.h"
#include "passes/passes.h"
#include "quantize/calibrate.h"
#include "quantize/node_runner.h"

namespace edgewise {
namespace {

/// For each value of `placed`, the index of the node that gives it in the lowered graph.
std::vector<std::optional<size_t>> lowered_nodes(Graph placed) {
  std::vector<std::optional<size_t>> indices(placed.values.size());
  for (size_t id = 0; id < placed.values.size(); ++id) {
    placed.values[id].name = cat(id);
    placed.values[id].source_shape = {};
  }
  const Graph lowered = lower_to_convolutions(placed);
  for (size_t index = 0; index < lowered.nodes.size(); ++index) {
    const Value& value = lowered.values[lowered.nodes[index].output];
    const std::optional<int64_t> id = parse_integer(value.name);
    if (id && value.source_shape.rank() == 0) indices[*id] = index;
  }
  return indices;
}

class Carrier {
 public:
  Carrier(const Graph& placed, const Graph& optimized, const Graph& quantized, Weights weights)
      : placed_(placed),
        optimized_(optimized),
        quantized_(quantized),
        flow_(placed),
        optimized_flow_(optimized),
        indices_(lowered_nodes(placed)),
        twins_(counterparts(optimized, quantized)),
        weights_(weights) {}

  Scales run(const SampleSet& samples, int threads) {
    scales_.storage.resize(placed_.values.size());
    scales_.in_float.resize(placed_.values.size());
    for (size_t i = 0; i < placed_.inputs.size(); ++i) {
      scales_.storage[placed_.inputs[i]] = quantized_.type(quantized_.inputs[i]);
    }
    for (const Node& node : placed_.nodes) {
      const std::optional<size_t> index = indices_[node.output];
      if (!index) continue;
      scales_.storage[node.output] = quantized_.type(twins_.at(*index)->output);
      if (placed_.device(node) != Device::npu) continue;
      const Node& own = optimized_.nodes[*index];
      const Node* worker = optimized_flow_.computing_producer(own.output);
      if (!traits_of(node.op).moves_data && worker != nullptr && worker->as<Conv>() != nullptr) {
        carry_layer(node, *worker);
      } else {
        carry_other(node, own, *twins_[*index]);
      }
    }
    measure_channels(samples, threads);
    return std::move(scales_);
  }

 private:
  void measure_channels(const SampleSet& samples, int threads) {
    std::vector<ValueId> own;
    std::vector<ValueId> lowered;
    for (const Node& node : placed_.nodes) {
      if (node.as<Conv>() == nullptr || placed_.shape(node.inputs[1])[1] > 1 ||
          scales_.storage[node.inputs[0]].dtype != DType::uint16) {
        continue;
      }
      own.push_back(node.inputs[0]);
      lowered.push_back(optimized_.nodes[indices_[node.output].value()].inputs[0]);
    }
    if (own.empty() || weights_ != Weights::fitted) return;
    const auto peaks = channel_peaks(optimized_, lowered, samples, threads);
    for (size_t i = 0; i < own.size(); ++i) scales_.channel_peaks[own[i]] = peaks[i];
  }

  void carry_other(const Node& node, const Node& own, const Node& twin) {
    const auto is_float = [&](ValueId id) {
      return quantized_.constant(id) == nullptr && quantized_.type(id).dtype == DType::float32;
    };
    const auto needs_float = [&](ValueId id) {
      const Node* producer = quantized_.producer(id);
      const bool is_exact_sums = producer != nullptr && producer->as<Conv>() != nullptr &&
                                 quantized_.type(producer->inputs[1]).is_quantized();
      return is_float(id) && !is_exact_sums;
    };
    const Node* before = flow_.producer(node.inputs[0]);
    const bool ends_float_layer =
        node.as<Unary>() != nullptr && before != nullptr && traits_of(before->op).integer_sums &&
        scales_.in_float[before->output] && flow_.sole_consumer(before->output) != nullptr;
    scales_.in_float[node.output] =
        ends_float_layer || is_float(twin.output) || std::ranges::any_of(twin.inputs, needs_float);
    for (size_t i = 1; node.as<LayerNorm>() != nullptr && i < own.inputs.size(); ++i) {
      if (const Tensor* smoothed = optimized_.constant(own.inputs[i])) {
        scales_.constants.emplace(std::pair(node.output, i), *smoothed);
      }
    }
  }

  /// `last` is the layer, or the add that holds a dense layer's bias.
  void carry_layer(const Node& last, const Node& conv) {
    const bool adds_bias = last.as<Binary>() != nullptr;
    const size_t bias_index = !adds_bias ? 2 : placed_.constant(last.inputs[0]) != nullptr ? 0 : 1;
    const Node& layer = adds_bias ? *flow_.producer(last.inputs[1 - bias_index]) : last;
    const Node& twin = *twins_[&conv - optimized_.nodes.data()];
    const bool is_integer = quantized_.type(twin.inputs[1]).is_quantized();
    scales_.in_float[layer.output] = scales_.in_float[last.output] = !is_integer;

    // Fitted weights need their own bias, which a transposed convolution has for each phase.
    const bool has_bias = bias_index < last.inputs.size();
    const bool is_fitted = weights_ == Weights::fitted && is_integer && has_bias &&
                           layer.as<ConvTranspose>() == nullptr;
    const Tensor weights = is_fitted ? dequantized(*quantized_.constant(twin.inputs[1]))
                                     : *optimized_.constant(conv.inputs[1]);
    scales_.constants.emplace(std::pair(layer.output, 1),
                              weights_before_lowering(placed_, layer, weights));
    if (!has_bias) return;
    const Tensor lowered = is_fitted ? real_bias(twin) : *optimized_.constant(conv.inputs[2]);
    Tensor bias(placed_.type(last.inputs[bias_index]));
    for (int64_t i = 0; i < bias.elements(); ++i) {
      bias.mutable_values<float>()[i] =
          lowered.values<float>()[i * (lowered.elements() / bias.elements())];
    }
    scales_.constants.emplace(std::pair(last.output, bias_index), bias);
  }

  Tensor real_bias(const Node& conv) const {
    Tensor bias = quantized_.constant(conv.inputs[2])->converted(DType::float32);
    const float input_scale = quantized_.type(conv.inputs[0]).quantization->scale();
    for (int64_t filter = 0; filter < bias.elements(); ++filter) {
      bias.mutable_values<float>()[filter] *=
          input_scale * quantized_.type(conv.inputs[1]).quantization->scale(filter);
    }
    return bias;
  }

  const Graph& placed_;
  const Graph& optimized_;
  const Graph& quantized_;
  Dataflow flow_;
  Dataflow optimized_flow_;
  std::vector<std::optional<size_t>> indices_;
  std::vector<const Node*> twins_;  ///< Of the optimized graph's nodes.
  Weights weights_;
  Scales scales_;
};

}  // namespace

Scales carry_back(const Graph& placed, const Graph& optimized, const Graph& quantized,
                  Weights weights, const SampleSet& samples, int threads) {
  return Carrier(placed, optimized, quantized, weights).run(samples, threads);
}

Model with_our_weights(const Piece& piece, const Scales& scales) {
  Model model = piece.model;
  Graph& graph = model.graph;
  for (Node& node : graph.nodes) {
    for (size_t i = 0; i < node.inputs.size(); ++i) {
      const auto own = scales.constants.find({piece.origins[node.output], i});
      if (own == scales.constants.end()) continue;
      // Into a value of its own, since another layer may share the constant.
      Value value = graph.values[node.inputs[i]];
      value.constant = own->second;
      node.inputs[i] = static_cast<ValueId>(graph.values.size());
      graph.values.push_back(std::move(value));
    }
  }
  model.graph = pruned(std::move(graph));
  return model;
}

Document scales_json(const Piece& piece, const Scales& scales, const Graph& written,
                     std::span<const std::string> names) {
  std::map<std::string, Document> tensors;
  std::vector<std::string> in_float;
  const auto add = [&](ValueId own, ValueId id) {
    const Type& storage = scales.storage[piece.origins[own]];
    if (names[id].empty() || !storage.is_quantized()) return;
    const double scale = storage.quantization->scale();
    const int32_t zero = storage.quantization->zero_point;
    Document& entry = tensors[names[id]] = {};
    put(entry, "min", -zero * scale);
    put(entry, "max", (top_level(storage.dtype) - zero) * scale);
    put(entry, "bits", 8 * element_size(storage.dtype));
    const auto peaks = scales.channel_peaks.find(piece.origins[own]);
    if (peaks != scales.channel_peaks.end()) put(entry, "channel_peaks", peaks->second);
  };
  const Graph& graph = piece.model.graph;
  for (size_t i = 0; i < graph.inputs.size(); ++i) add(graph.inputs[i], written.inputs[i]);
  for (size_t i = 0; i < graph.nodes.size(); ++i) {
    const ValueId own = graph.nodes[i].output;
    const ValueId id = written.nodes[i].output;
    add(own, id);
    if (scales.in_float[piece.origins[own]] && !names[id].empty()) in_float.push_back(names[id]);
  }
  Document json;
  json.add("tensors", Document(Document::Map(tensors.begin(), tensors.end())));
  put(json, "float", in_float);
  return json;
}

}  // namespace edgewise
