#include "quantize/equalize.h"

#include <cmath>
#include <mutex>

#include "base/per_thread.h"
#include "compile/compile.h"
#include "quantize/filters.h"
#include "quantize/node_runner.h"
#include "runtime/engine.h"

namespace edgewise {
namespace {

using Layer = ChannelClasses::Layer;

double factor_of(const Factors& factors, int32_t index) {
  return index == ChannelClasses::fixed ? 1 : factors[index];
}

void raise(std::vector<double>& peaks, int32_t index, double value) {
  if (index != ChannelClasses::fixed) peaks[index] = std::max(peaks[index], value);
}

/// Visits a convolution's kernels as `(filter, input channel, first weight, taps)`.
template <class Visit>
void for_each_kernel(const Graph& graph, const Node& conv, Visit visit) {
  const auto [filters, channels, height, width] = graph.shape(conv.inputs[1]).as<4>();
  const int64_t per_group = filters / conv.as<Conv>()->groups;
  for (int64_t filter = 0; filter < filters; ++filter) {
    for (int64_t channel = 0; channel < channels; ++channel) {
      visit(filter, filter / per_group * channels + channel,
            (filter * channels + channel) * height * width, height * width);
    }
  }
}

/// Visits `(filter, input channel, the kernel's largest magnitude)`.
template <class Visit>
void for_each_peak(const Graph& graph, const Layer& layer, Visit visit) {
  const Node& node = graph.nodes[layer.node];
  if (node.as<Conv>() == nullptr) return;
  const auto weights = graph.constant(node.inputs[1])->values<float>();
  for_each_kernel(graph, node, [&](int64_t filter, int64_t channel, int64_t first, int64_t taps) {
    float peak = 0;
    for (const float w : weights.subspan(first, taps)) peak = std::max(peak, std::abs(w));
    visit(filter, channel, double{peak});
  });
}

void raise_channels(std::vector<float>& peaks, ConstView channels_last) {
  const float* x = channels_last.as<float>();
  for (int64_t first = 0; first < channels_last.elements(); first += std::ssize(peaks)) {
    for (size_t c = 0; c < peaks.size(); ++c) peaks[c] = std::max(peaks[c], std::abs(x[first + c]));
  }
}

/// What each channel's peak should be, as a share of the tensor's.
std::vector<double> wanted_shares(const Graph& graph, const Layer& layer,
                                  std::span<const double> peaks, std::span<const float> outputs,
                                  double strength) {
  // A channel that matters little must not become so small that it is lost.
  constexpr double least_effect = 1.0 / 32;
  std::vector<double> effects(peaks.size());
  for_each_peak(graph, layer, [&](int64_t filter, int64_t channel, double weight) {
    if (outputs[filter] <= 0) return;
    effects[channel] = std::max(effects[channel], peaks[channel] * weight / outputs[filter]);
  });
  const double largest = *std::max_element(effects.begin(), effects.end());
  // A depthwise layer's own scales absorb any factor.
  const bool is_free = graph.shape(graph.nodes[layer.node].inputs[1])[1] == 1 || largest == 0;
  for (double& effect : effects) {
    effect = is_free ? 1 : std::pow(std::max(effect / largest, least_effect), 1 - strength);
  }
  return effects;
}

}  // namespace

Factors balance_weights(const Graph& graph, const ChannelClasses& classes) {
  constexpr int sweeps = 12;
  constexpr double most = 1024;
  Factors factors(classes.count, 1);
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    // As shares of their layers' largest weights.
    std::vector<double> given(classes.count);
    std::vector<double> read(classes.count);
    for (const Layer& layer : classes.layers) {
      std::vector<double> rows(layer.gives.size());
      std::vector<double> columns(layer.reads.size());
      for_each_peak(graph, layer, [&](int64_t filter, int64_t channel, double weight) {
        weight *=
            factor_of(factors, layer.reads[channel]) / factor_of(factors, layer.gives[filter]);
        rows[filter] = std::max(rows[filter], weight);
        columns[channel] = std::max(columns[channel], weight);
      });
      const double largest = *std::max_element(rows.begin(), rows.end());
      if (largest == 0) continue;
      for (size_t i = 0; i < rows.size(); ++i) raise(given, layer.gives[i], rows[i] / largest);
      for (size_t i = 0; i < columns.size(); ++i) raise(read, layer.reads[i], columns[i] / largest);
    }
    for (int32_t index = 0; index < classes.count; ++index) {
      if (given[index] < 1e-6 || read[index] < 1e-6) continue;  // The channel is dead.
      factors[index] =
          std::clamp(factors[index] * std::cbrt(given[index] / read[index]), 1 / most, most);
    }
  }
  return factors;
}

std::vector<ChannelPeaks> measure_channels(const Graph& graph, const ChannelClasses& classes,
                                           const SampleSet& samples, int threads) {
  Graph part = without_tail(graph);
  part.nodes.erase(part.nodes.begin() + static_cast<ptrdiff_t>(classes.layers.back().node + 1),
                   part.nodes.end());
  Compilation compiled = compile_traceably(part);
  std::vector<ChannelPeaks> all(classes.layers.size());
  std::vector<std::vector<std::vector<float>*>> watches(compiled.graph.values.size());
  for (size_t index = 0; index < all.size(); ++index) {
    const Layer& layer = classes.layers[index];
    all[index] = {std::vector<float>(layer.reads.size()), std::vector<float>(layer.gives.size())};
    if (graph.nodes[layer.node].as<LayerNorm>() != nullptr) continue;
    const Node& conv = *compiled.graph.producer(compiled.holders[graph.nodes[layer.node].output]);
    if (conv.as<Gain>() != nullptr) {
      watches[compiled.graph.producer(conv.inputs[0])->inputs[0]].push_back(&all[index].given);
      continue;
    }
    watches[conv.inputs[0]].push_back(&all[index].read);
    watches[conv.output].push_back(&all[index].given);
  }
  const runtime::Engine engine(std::move(compiled.graph), {.fuse = false});
  PerThread<runtime::Context> contexts(threads);
  std::mutex mutex;
  ThreadPool(threads).for_each(static_cast<int64_t>(samples.size()), [&](size_t index, int thread) {
    runtime::Context& context = contexts.of(thread, engine, 1);
    context.run(views_of(samples.load(index).inputs), Until::outputs,
                [&](ValueId id, ConstView value) {
                  const std::lock_guard lock(mutex);
                  for (std::vector<float>* peaks : watches[id]) raise_channels(*peaks, value);
                });
  });
  return all;
}

Factors balance_activations(const Graph& graph, const ChannelClasses& classes,
                            std::span<const ChannelPeaks> peaks, double strength, bool of_norms) {
  // A channel that a ReLU kept quiet on these samples may wake on others.
  constexpr double quiet_share = 0.15;
  // And any may go higher, so none is raised all the way.
  constexpr double headroom = 1.5;
  // The weights before a channel of zeros grow by as much, and may have to fit float16.
  constexpr double empty_share = 0.01;
  std::vector<double> floors(classes.count);
  for (size_t index = 0; index < peaks.size(); ++index) {
    const std::vector<int32_t>& gives = classes.layers[index].gives;
    for (size_t i = 0; i < gives.size(); ++i) {
      raise(floors, gives[i], quiet_share * peaks[index].given[i]);
    }
  }
  Factors factors(classes.count, 0);
  for (size_t index = 0; index < peaks.size(); ++index) {
    const Layer& layer = classes.layers[index];
    std::vector<double> own(peaks[index].read.begin(), peaks[index].read.end());
    const double top = own.empty() ? 0 : *std::max_element(own.begin(), own.end());
    if (!std::isnormal(top)) continue;
    for (size_t c = 0; c < own.size(); ++c) {
      const double peak = std::max(own[c], factor_of(floors, layer.reads[c]));
      own[c] = peak > 0 ? std::clamp(peak, top * 1e-6, top) : top * empty_share;
      if (layer.reads[c] == ChannelClasses::fixed) own[c] = peaks[index].read[c];
    }
    const std::vector<double> shares =
        wanted_shares(graph, layer, own, peaks[index].given, strength);
    const bool stays = lies_on_a_grid(*graph.constant(graph.nodes[layer.node].inputs[1]));
    // Of several readers' requests, the largest widens none of their tensors.
    for (size_t c = 0; c < own.size(); ++c) {
      const double factor = own[c] / top / shares[c];
      raise(factors, layer.reads[c], stays ? 1 : std::clamp(1.0, factor, headroom * factor));
    }
  }
  for (int32_t index = 0; index < classes.count; ++index) {
    if (!std::isnormal(factors[index]) || classes.from_norm[index] != of_norms) factors[index] = 1;
  }
  return factors;
}

bool gains_a_bit(const Graph& graph, const ChannelClasses& classes,
                 std::span<const ChannelPeaks> peaks, const Factors& factors) {
  for (size_t index = 0; index < peaks.size(); ++index) {
    const Layer& layer = classes.layers[index];
    double squares = 0;
    for (const int32_t read : layer.reads) squares += std::pow(factor_of(factors, read), 2);
    // Small channels that large weights read make most of the noise, however few they are.
    double before = 0;
    double after = 0;
    for_each_peak(graph, layer, [&](int64_t filter, int64_t channel, double weight) {
      if (peaks[index].given[filter] <= 0 || peaks[index].read[channel] <= 0) return;
      const double noise = weight / peaks[index].given[filter];
      before += noise * noise;
      after += std::pow(noise * factor_of(factors, layer.reads[channel]), 2);
    });
    if (4 * squares < static_cast<double>(layer.reads.size()) || 4 * after < before) return true;
  }
  return false;
}

Graph rescaled(Graph graph, const ChannelClasses& classes, const Factors& factors) {
  // Into a value of its own, since another layer may share the constant.
  const auto copy = [&](ValueId& id) {
    Value value = graph.values[id];
    const std::span<float> numbers =
        value.constant.emplace(graph.constant(id)->view()).mutable_values<float>();
    id = static_cast<ValueId>(graph.values.size());
    graph.values.push_back(std::move(value));
    return numbers;
  };
  const auto divide = [&](ValueId& id, const Layer& layer) {
    const std::span<float> numbers = copy(id);
    for (size_t i = 0; i < numbers.size(); ++i) {
      numbers[i] = static_cast<float>(numbers[i] / factor_of(factors, layer.gives[i]));
    }
  };
  const auto any_changed = [&](const std::vector<int32_t>& indices) {
    return std::ranges::any_of(indices,
                               [&](int32_t index) { return factor_of(factors, index) != 1; });
  };
  for (const Layer& layer : classes.layers) {
    if (!any_changed(layer.reads) && !any_changed(layer.gives)) continue;
    Node& node = graph.nodes[layer.node];
    divide(node.inputs[2], layer);
    if (node.as<Conv>() == nullptr) {
      divide(node.inputs[1], layer);
      continue;
    }
    const std::span<float> weights = copy(node.inputs[1]);
    for_each_kernel(graph, node, [&](int64_t filter, int64_t channel, int64_t first, int64_t taps) {
      const double factor =
          factor_of(factors, layer.reads[channel]) / factor_of(factors, layer.gives[filter]);
      for (float& w : weights.subspan(first, taps)) w = static_cast<float>(w * factor);
    });
  }
  for (size_t id = 0; id < classes.in_value.size(); ++id) {
    std::string& name = graph.values[id].name;
    if (any_changed(classes.in_value[id]) && !name.empty() && !name.ends_with(equalized_suffix)) {
      name += equalized_suffix;
    }
  }
  return graph;
}

}  // namespace edgewise
