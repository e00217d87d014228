// One rounding for a layer, its activation and its residual.
#pragma once

#include "quantize/plan.h"

namespace edgewise {

/// Puts a Gain after each layer's SiLU, GELU or hard swish that is stored as integers, so that
/// equalization can scale those channels. It takes over a scale and a shift that follow.
Graph with_gains(const Graph& graph, const Scheme& scheme);

/// Leaves unrounded what the runtime keeps within one layer's kernel. A pinned tensor stays.
void fuse_layers(Plan& plan, const Graph& graph);

}  // namespace edgewise
