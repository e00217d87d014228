#pragma once

#include "ir/graph.h"

// Several of our nodes that are one node in ONNX.

namespace edgewise::onnx_format {

/// The MatMul that makes a Gemm together with `add`, or null.
const Node* product_of_gemm(const Graph& graph, const Dataflow& flow, const Node& add);

/// Whether the node is a Relu or a Clip that the rounding of its input has already done.
bool is_done_by_rounding(const Graph& graph, const Node& node);

struct Tiling {
  int axis = 0;
  std::vector<const Node*> slices;  ///< In order along the axis.
};

/// The slices that make a Split together with `slice`, if there are any.
std::optional<Tiling> tiling_with(const Graph& graph, const Dataflow& flow, const Node& slice);

}  // namespace edgewise::onnx_format
