#pragma once

#include "targets/fit.h"

namespace edgewise {

/// The model's graph, with each node in the lead, the network, the tail or where the user asks.
Graph in_zones(const Model& model, const FitOptions& options);

/// Moves to the host each reshape, transpose and concatenation that reads an evicted node's result,
/// or that only such nodes read, and so on through chains of them.
void let_copies_follow(Graph& graph, std::span<const std::string> kept);

/// Whether the node does the work of one of the user's nodes in `names`.
bool stems_from(const Node& node, std::span<const std::string> names);

/// Moves a reshape to the host if tensors cross there anyway: at either end of the network, or
/// where items meet. Says whether it did.
bool move_for_free(const Dataflow& flow, Node& node);

/// Turns the zones into as few segments as it can.
void zones_to_segments(Graph& graph);

/// Moves nodes without multiply-adds from the network to `Zone::drawn`, so that the fewest tensors
/// pass between the NPU and the host nodes in its midst. Of equally good choices it moves the
/// fewest nodes. Those that stem from `pinned` stay.
void minimize_crossings(Graph& graph, std::span<const std::string> pinned);

}  // namespace edgewise
