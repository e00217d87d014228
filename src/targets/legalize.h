#pragma once

#include "base/function_ref.h"
#include "targets/zones.h"

namespace edgewise {

struct Broken {
  const Limit* limit;
  std::string found;

  bool keeps_off_the_npu() const { return limit->effect != Effect::slow; }
};

inline bool keeps_off_the_npu(std::span<const Broken> broken) {
  return std::ranges::any_of(broken, std::mem_fn(&Broken::keeps_off_the_npu));
}

std::vector<Broken> broken_limits(const Chip& chip, const Site& site);
std::vector<Broken> broken_limits(const Chip& chip, const Boundary& boundary);

/// Replaces each NPU node that `may_legalize` admits and that breaks a limit, if the limit's
/// legalizations make it fit. Tells `on_legalized`.
Graph legalize_nodes(const Graph& graph, const Chip& chip,
                     FunctionRef<bool(const Node&)> may_legalize,
                     FunctionRef<void(const Node&, Legalization)> on_legalized);

/// Where a tensor's shape is unfit to enter or leave the NPU, it crosses with four axes, the batch
/// first, between two reshapes. The graph is in zones, and stays as it is if the NPU would refuse
/// those reshapes.
void reshape_at_ports(Graph& graph, const Chip& chip);

}  // namespace edgewise
