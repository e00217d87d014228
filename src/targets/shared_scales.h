#pragma once

#include "data/samples.h"
#include "targets/verdict.h"

namespace edgewise {

/// Adds a warning to each verdict for the concatenations on its NPU whose parts differ so much in
/// range that one 8-bit scale would flatten the smallest. Without `samples`, only those whose parts
/// are of different kinds are measured, on noise.
void find_shared_scales(const Model& parsed, const SampleSet* samples, std::span<Verdict> verdicts);

}  // namespace edgewise
