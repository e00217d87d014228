#pragma once

#include "quantize/options.h"
#include "quantize/plan.h"

namespace edgewise {

/// Gives the plan the precisions that the options ask for, and pins those that are asked for by
/// name. Throws an Error for a flag that names nothing, or that the scheme cannot meet.
void grant_requests(Plan& plan, const Graph& graph, const QuantizeOptions& options,
                    Reporter& reporter);

/// What `changed` stores otherwise than `usual`, as requests for parts of the user's nodes on the
/// NPU.
std::vector<PrecisionRequest> differences_by_node(const Plan& usual, const Plan& changed,
                                                  const Graph& graph);

}  // namespace edgewise
