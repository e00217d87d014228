#pragma once

#include "runtime/steps/step.h"

namespace edgewise::runtime {

/// A node, with those that its step does as well.
struct Launch {
  const Node* node = nullptr;
  std::vector<Fused> fused;
  std::vector<ValueId> inputs;  ///< The node's, and then the operands of the fused ones.
  ValueId output = 0;
  /// If there are any, it stands for these, which are an attention. `node` is the first one's, and
  /// `inputs` are all that they read from outside.
  std::vector<Launch> parts = {};

  /// All that it computes, in order.
  std::vector<const Node*> nodes() const;
};

/// In running order.
std::vector<Launch> schedule(const Graph& graph, bool fuse);

}  // namespace edgewise::runtime
