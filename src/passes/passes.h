#pragma once

#include "ir/graph.h"

// Exact rewrites: they change results by rounding at most.

namespace edgewise {

/// Removes layout transposes, fuses what the file spells in parts, and folds normalization, bias
/// and padding into layers. It suits any target, and never merges nodes of different segments.
Graph simplify(Graph graph);

/// Makes the items of segments that repeat into groups of channels, so that they run once.
Graph fold_views(const Graph& graph);

/// Turns every layer with weights into a Conv, the one that the quantizer and the kernels know.
Graph lower_to_convolutions(const Graph& graph);

}  // namespace edgewise
