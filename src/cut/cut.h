#pragma once

#include "ir/model.h"

namespace edgewise {

/// A decoder that a task has found for a model.
struct Recognition {
  Decoder decoder;
  std::vector<ValueId> heads = {};
  std::vector<CutPoint> roles = {};  ///< For each head, its role and its stride.
  std::string reason = {};           ///< Why the network ends at them.
  bool lie_in_tail = false;          ///< The network may end before its heads.
};

/// Moves the nodes after the network into the tail. The network reaches the graph's heads, which
/// are those of `found`. A cut that the description already has, from the user's names, stays and
/// gains its roles.
void cut_tail(Model& model, std::span<const Recognition> found);

/// Turns the graph's zones into segments: what no NPU can run goes to the host, and what treats
/// items alike repeats.
void place_segments(Model& model);

}  // namespace edgewise
