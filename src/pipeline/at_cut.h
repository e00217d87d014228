#pragma once

#include "ir/model.h"

namespace edgewise {

/// A model that is not compiled yet, with the tensors at its cut as its outputs, in the source's
/// shapes. Throws an Error if it has no cut.
Model ending_at_cut(Model model);

}  // namespace edgewise
