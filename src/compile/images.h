#pragma once

#include "ir/graph.h"

namespace edgewise {

/// For each value of an NCHW graph, whether it is an image: a convolution, a pool or the like
/// reads or gives it, or only nodes that suit any order of axes lie between it and such a value. A
/// tensor that a transpose brings into NCHW is none.
std::vector<bool> find_images(const Graph& graph);

}  // namespace edgewise
