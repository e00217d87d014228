#pragma once

#include "data/samples.h"
#include "quantize/options.h"
#include "quantize/plan.h"

namespace edgewise {

/// Runs the float graph on every sample and sets each group's quantization and extent. Memory does
/// not grow with the samples.
void calibrate(Plan& plan, const Graph& graph, const SampleSet& samples, const RangeRule& rule,
               int threads, Reporter& reporter);

/// For each of these feature maps of a float graph, a bound on each channel's magnitude.
std::vector<std::vector<float>> channel_peaks(const Graph& graph, std::span<const ValueId> maps,
                                              const SampleSet& samples, int threads);

}  // namespace edgewise
