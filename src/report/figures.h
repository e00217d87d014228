#pragma once

#include "pipeline/job.h"
#include "report/answers.h"

namespace edgewise {

/// Measures a job's quantized model on a few of its samples: each layer's error, range and time,
/// and results beside those in float. It also scores both on any labelled images.
void measure_for_page(const Job& job, Page& page, LossFacts& loss, Reporter& reporter);

}  // namespace edgewise
