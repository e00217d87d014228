#pragma once

#include "ir/graph.h"

namespace edgewise {

/// Values that share one scale.
struct ScaleGroup {
  std::vector<ValueId> members;
  std::vector<ValueId> observed;  ///< The members whose values decide the range.
  Pointwise consumer;             ///< The activation that alone reads the group, or identity.
  Quantization quantization;      ///< Set by calibration.
};

/// What becomes an integer. It stands beside the float graph, which stays unchanged.
struct Plan {
  std::vector<ScaleGroup> groups;
  std::vector<bool> integer_products;  ///< For each value, whether an integer product makes it.
};

/// Products in NPU segments become integer, and a value is stored in 8 bits where it lies between
/// them. So the last layers give floats straight from their exact sums, and no scale is ever shared
/// by boxes and scores.
Plan make_plan(const Graph& graph);

/// The quantized graph for a calibrated plan, with int8 weights scaled for each output channel.
Graph apply_plan(const Graph& graph, const Plan& plan);

}  // namespace edgewise
