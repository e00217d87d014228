#pragma once

#include "ir/model.h"

namespace edgewise {

/// What the nodes of `tail` and of the model's epilogue say about picking detections. It is only a
/// claim: a constant may be something else than it seems.
Selection stated_selection(const Model& model, const Graph& tail);

}  // namespace edgewise
