#pragma once

#include "cut/network.h"

namespace edgewise {

/// Looks for views or a batch, and if it finds some, states them and the inputs' items.
void find_views(Model& model);

/// How many items the last layers hold apart: all of a batch, or 1 once views have met.
int32_t batch_at_ends(const Model& model);

/// The nodes of the network that run once for each item. Fills in where they end.
std::vector<bool> per_item_nodes(const Graph& graph, Views& views);

}  // namespace edgewise
