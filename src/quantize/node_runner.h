#pragma once

#include "runtime/steps/step.h"

namespace edgewise {

/// One node of a compiled graph on the runtime's kernels, for those who keep the values themselves.
/// The graph must outlive it. Safe to call from several threads.
class NodeRunner {
 public:
  NodeRunner(const Graph& graph, const Node& node);

  /// `computed` gives each input that is not a constant.
  Tensor operator()(FunctionRef<Tensor(ValueId)> computed) const;

 private:
  const Graph* graph_;
  const Node* node_;
  std::unique_ptr<runtime::Step> step_;  ///< Null if there is nothing to compute.
};

/// The tail stays in float, so calibration need not run it. Values keep their numbers.
Graph without_tail(Graph graph);

/// For each node of a float graph, the node that stands for it in its quantized form. Throws
/// Invalid if `quantized` was not made from `real`.
std::vector<const Node*> counterparts(const Graph& real, const Graph& quantized);

}  // namespace edgewise
