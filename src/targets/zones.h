#pragma once

#include "targets/fit.h"

// While a model is fitted, a node's segment is the zone that it lies in.

namespace edgewise {

namespace zone {
inline constexpr int32_t lead = 0;
inline constexpr int32_t network = 1;
inline constexpr int32_t per_item = 2;  ///< Of the network. All its tensors have the items first.
inline constexpr int32_t asked = 3;     ///< The user wants it on the host.
inline constexpr int32_t evicted = 4;   ///< It breaks a limit.
inline constexpr int32_t drawn = 5;     ///< It fits, but saves crossings on the host.
inline constexpr int32_t joint = 6;     ///< A reshape of the items, which the host joins anyway.
inline constexpr int32_t tail = 7;
}  // namespace zone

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

}  // namespace edgewise
