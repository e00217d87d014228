#pragma once

#include "data/array_ranges.h"
#include "data/sample_checks.h"
#include "pipeline/runner.h"

namespace edgewise {

/// Refuses samples in which a float model finds nothing sensible, if it does at another of the
/// usual scales.
void check_findings(const Runner& in_float, const SampleSet& samples, Use use, Trust trust,
                    int threads, Reporter& reporter);

}  // namespace edgewise
