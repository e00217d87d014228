#pragma once

#include "ir/model.h"

namespace edgewise {

/// Samples that span so many times more or less than an input's levels are surely wrong.
inline constexpr float far_out_of_scale = 16;

/// From the least to the greatest value of the levels to which that input is first rounded.
std::optional<float> span_held(const Graph& graph, size_t input);

/// An Error if the preprocessing that `inputs` now have does not suit the graph's scales.
/// `calibrated` are the inputs as they were when we chose those, or empty if the model came with
/// them.
std::optional<Error> misfit_with_scales(std::span<const Port> inputs,
                                        std::span<const Port> calibrated, const Graph& graph);

}  // namespace edgewise
