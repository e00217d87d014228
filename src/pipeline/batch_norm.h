#pragma once

#include "data/sample_checks.h"
#include "pipeline/model_file.h"

namespace edgewise {

/// Refuses samples that are far from the statistics which the first BatchNorm has kept from
/// training.
void check_batch_norm(const ModelFile& file, const SampleSet& samples, Trust trust, int threads,
                      Reporter& reporter);

}  // namespace edgewise
