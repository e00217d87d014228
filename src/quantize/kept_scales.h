#pragma once

#include "ir/graph.h"

// Models that arrive quantized, whose importers mark each rounding (ir/levels.h).

namespace edgewise {

/// Whether the network rounds its own activations, so that it needs no calibration.
bool has_own_scales(const Graph& graph);

/// The quantized form of a lowered graph that has its own scales: the marks become the types of
/// values, and convolutions between them become integer ones with the very same weights.
Graph keep_scales(const Graph& graph, Reporter& reporter);

}  // namespace edgewise
