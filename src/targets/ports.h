#pragma once

#include "targets/zones.h"

namespace edgewise {

/// Where a tensor's shape is unfit to enter or leave the NPU, it crosses with four axes, the batch
/// first, between two reshapes. The graph is in zones, and stays as it is if the NPU would refuse
/// those reshapes.
void reshape_at_ports(Graph& graph, const Chip& chip);

}  // namespace edgewise
