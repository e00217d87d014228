#pragma once

#include "quantize/options.h"
#include "quantize/sensitivity.h"

namespace edgewise {

/// What quantization does at one node, or at an input.
struct LayerError {
  std::string node;
  std::string op;
  std::string tensor;
  /// Of the quantized model at this point, with all that came before.
  Difference accumulated;
  std::optional<Impact> weights;
  std::optional<Impact> activations;

  /// Of the model's results, from this layer's roundings alone.
  double distortion() const;
};

/// A value of the float model beside its quantized twin, with all the error that came before.
struct Trace {
  std::vector<std::string> nodes;  ///< The user's that make it.
  Difference difference;
  Range seen;
  Type type;  ///< The twin's.
};

/// For each value that a node computes and rounds, in running order.
std::vector<Trace> trace_layers(const Graph& real, const Graph& quantized, const SampleSet& samples,
                                int threads);

/// The layers that round something, the worst first. `most_runs` is that of
/// `measure_impacts`.
std::vector<LayerError> measure_layers(const Judge& judge, const Graph& real,
                                       const Graph& quantized, const SampleSet& samples,
                                       size_t most_runs, int threads, Reporter& reporter);

/// The flags, word by word, that promote the few roundings that cause most of the error.
/// `impact_of` measures the distortion from one rounding alone.
std::vector<std::string> fix_for(std::span<const LayerError> layers, const Graph& real,
                                 const Scheme& scheme,
                                 FunctionRef<double(const RoundingSite&)> impact_of);

}  // namespace edgewise
