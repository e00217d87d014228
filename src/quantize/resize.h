#pragma once

#include "ir/graph.h"

namespace edgewise {

/// The graph `made`, which the quantizer has made of `real`, at the shapes of `other`. That is
/// `real` for other inputs. All weights and scales stay. Throws Invalid if the two differ in more
/// than shapes and tables.
Graph with_shapes_of(const Graph& made, const Graph& real, const Graph& other);

}  // namespace edgewise
