#pragma once

#include "runtime/steps/step.h"

namespace edgewise::runtime {

/// A node, with those that its step does as well.
struct Launch {
  const Node* node = nullptr;
  Fused fused;
  std::vector<ValueId> inputs;  ///< The node's, and then any residual.
  ValueId output = 0;
};

/// In running order.
std::vector<Launch> schedule(const Graph& graph, bool fuse);

}  // namespace edgewise::runtime
