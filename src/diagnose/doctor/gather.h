#pragma once

#include "commands/doctor.h"

namespace edgewise {

/// Reads at most `most` of the pictures, with their labels or reference outputs.
TrialSet gather_trial_set(const Model& model, const DoctorOptions& options, Reporter& reporter,
                          size_t most = 1000);

}  // namespace edgewise
