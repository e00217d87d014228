#pragma once

#include "ir/model.h"

namespace edgewise {

/// An Error if the recipes that `inputs` now have do not suit the graph's scales. `calibrated` are
/// the inputs as they were when we chose those, or empty if the model came with them.
std::optional<Error> misfit_with_scales(std::span<const Port> inputs,
                                        std::span<const Port> calibrated, const Graph& graph);

}  // namespace edgewise
