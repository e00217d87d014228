#pragma once

#include "data/samples.h"

namespace edgewise {

/// A seeded random sample: floats in the preprocessing's range or else 0..1, any 8-bit integers,
/// and zeros for other types, which may be indices.
Sample noise_for(const Model& model);

}  // namespace edgewise
