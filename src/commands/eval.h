#pragma once

#include "pipeline/evaluation.h"

namespace edgewise {

EvalResult evaluate_model(const EvalOptions& options, Reporter& reporter);

}  // namespace edgewise
