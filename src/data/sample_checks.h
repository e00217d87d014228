#pragma once

#include "data/samples.h"

namespace edgewise {

/// Reads all the samples and keeps those that can be read. Warns of copies and of dark images.
/// Throws an Error for NaN or infinity and, unless they are trusted, for samples that are blank,
/// out of range or in the wrong layout.
void check_samples(SampleSet& samples, const Description& model, Trust trust, int threads,
                   Reporter& reporter);

void warn_of_few_samples(const SampleSet& samples, const Description& model, Reporter& reporter);

/// Throws it, or for trusted samples warns of it.
void refuse_samples(const Error& fault, Trust trust, Reporter& reporter);

}  // namespace edgewise
