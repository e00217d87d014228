#pragma once

#include "data/samples.h"
#include "quantize/options.h"
#include "quantize/plan.h"

namespace edgewise {

/// Runs the float graph on every sample and sets each group's quantization and extent. Memory does
/// not grow with the samples.
void calibrate(Plan& plan, const Graph& graph, const SampleSet& samples, const RangeRule& rule,
               int threads, Reporter& reporter);

}  // namespace edgewise
