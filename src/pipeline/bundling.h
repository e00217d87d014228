#pragma once

#include "pipeline/job.h"

namespace edgewise {

/// Adds the bundle for the job's target. With `is_quantized`, the file's quantized stage goes into
/// it, as far as the chip's compiler takes that.
void write_bundle(const Job& job, bool is_quantized, std::span<const PrecisionRequest> precisions,
                  const Path& folder, OutputFiles& files, Reporter& reporter);

}  // namespace edgewise
