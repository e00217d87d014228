#pragma once

#include "ir/graph.h"

namespace edgewise {

/// For each value of an NCHW graph, whether it is an image with its channels last. The channels
/// are followed from each of `find_images`, through transposes and the nodes that keep axes
/// apart.
std::vector<bool> find_channels_last(const Graph& graph);

}  // namespace edgewise
