#pragma once

#include "data/samples.h"
#include "quantize/fit_layer.h"

namespace edgewise {

/// The memory that `fit_network` needs for each sample.
int64_t fitting_bytes(const Graph& real);

/// Fits the layers of `quantized` to those of `real` in running order, so that each sees what the
/// fitted ones before it give.
Graph fit_network(const Graph& real, Graph quantized, const SampleSet& samples,
                  const FitMethod& method, int threads, Reporter& reporter);

}  // namespace edgewise
