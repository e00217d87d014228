#pragma once

#include "ir/graph.h"

// Exact rewrites: they change results by rounding at most.

namespace edgewise {

/// Folds normalization, bias and padding into convolutions, and fuses activations that the file
/// spells in parts. It suits any target.
Graph simplify(const Graph& graph);

/// Turns every layer with weights into a Conv, the one that the quantizer and the kernels know.
Graph lower_to_convolutions(const Graph& graph);

}  // namespace edgewise
