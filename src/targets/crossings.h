#pragma once

#include "targets/zones.h"

namespace edgewise {

/// Moves nodes without multiply-adds from the network to `zone::drawn`, so that the fewest tensors
/// pass between the NPU and the host nodes in its midst. Of equally good choices it moves the
/// fewest nodes. Those that stem from `pinned` stay.
void minimize_crossings(Graph& graph, std::span<const std::string> pinned);

}  // namespace edgewise
