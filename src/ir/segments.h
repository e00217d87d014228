#pragma once

#include "base/function_ref.h"
#include "ir/graph.h"

namespace edgewise {

/// One for each Zone, in its order.
std::vector<Segment> zone_segments(int32_t items = 1);

/// Gives each node a segment of the kind that `kind_of` asks for, with as few segments as the
/// nodes' present segments allow, and sorts the nodes by them.
void renumber_segments(Graph& graph, FunctionRef<Segment(const Node&)> kind_of);

/// What one segment takes from earlier ones or the inputs, and gives to later ones or as outputs.
struct Crossings {
  std::vector<ValueId> inputs;
  std::vector<ValueId> outputs;
};

/// For each segment.
std::vector<Crossings> crossings(const Graph& graph);

}  // namespace edgewise
