#pragma once

#include "quantize/sensitivity.h"

namespace edgewise {

/// What quantization does at one node, or at an input.
struct LayerError {
  std::string node;
  std::string op;
  std::string tensor;
  /// Of the quantized model at this point, with all that came before.
  Difference accumulated;
  std::optional<Harm> weights;
  std::optional<Harm> activations;

  /// Of the model's results, from this layer's roundings alone.
  double distortion() const;
};

/// The layers that round something, the most harmful first.
std::vector<LayerError> measure_layers(const Judge& judge, const Graph& real,
                                       const Graph& quantized, const SampleSet& samples,
                                       int threads, Reporter& reporter);

}  // namespace edgewise
