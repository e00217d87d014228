#pragma once

#include "data/samples.h"
#include "quantize/plan.h"

namespace edgewise {

/// Runs the float graph on every sample and sets each group's quantization. The result is the same
/// for any number of threads, and memory does not grow with the samples. Returns the indices of
/// those that could be read.
std::vector<size_t> calibrate(Plan& plan, const Graph& graph, const SampleSet& samples, int threads,
                              Reporter& reporter);

}  // namespace edgewise
