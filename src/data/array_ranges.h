#pragma once

#include "data/samples.h"

namespace edgewise {

/// What arrays are for.
enum class Use { running, calibration };

/// Holds arrays and raw files against the range that their input's preprocessing gives. Those that
/// plainly are pixels are then normalized like images. Any other misfit is an Error for
/// calibration, and a warning for a run, whose results are still the model's for that array.
void fit_array_ranges(SampleSet& samples, Use use, Reporter& reporter);

/// NaN is passed over.
Range range_of(const Tensor& values);

}  // namespace edgewise
