#pragma once

#include "data/samples.h"

namespace edgewise {

/// Reads all the samples and keeps those that can be read. Warns of copies, and of arrays that look
/// blank, scaled twice or in the wrong layout. Throws an Error for NaN or infinity.
void check_samples(SampleSet& samples, const Description& model, int threads, Reporter& reporter);

void warn_of_few_samples(const SampleSet& samples, const Description& model, Reporter& reporter);

}  // namespace edgewise
