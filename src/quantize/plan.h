#pragma once

#include "ir/graph.h"
#include "quantize/scheme.h"

namespace edgewise {

/// Values that share one scale.
struct ScaleGroup {
  std::vector<ValueId> members;
  /// The members whose values decide the range.
  std::vector<ValueId> observed;
  /// It leaves an NPU segment, where the rarest values may be all that matters, as a detector's
  /// few high scores are.
  bool must_not_clip = false;
  Pointwise consumer;  ///< The activation that alone reads the group, or identity.
  DType dtype = DType::uint8;
  bool pinned = false;        ///< The user has chosen `dtype`.
  bool stays_narrow = false;  ///< The chip has it only in 8 bits.
  // Set by calibration.
  Quantization quantization;  ///< For 8 bits. The scheme may fix it.
  Range extent;
};

struct ProductPlan {
  bool is_planned = false;       ///< It can be an integer one.
  bool is_fused = false;         ///< Its one reader takes its unrounded sums.
  DType dtype = DType::float32;  ///< Of its weights; int8 for an integer product of two tensors.
  bool pinned = false;
};

/// What becomes an integer. It stands beside the float graph, which stays unchanged.
struct Plan {
  Scheme scheme;
  std::vector<ScaleGroup> groups;
  std::vector<ProductPlan> products;  ///< By the value that they give.
};

/// Products in NPU segments become integer, and a value is stored in 8 bits where it lies between
/// them. So the last layers give floats straight from their exact sums, and no scale is ever shared
/// by boxes and scores. A scheme's coverage may ask for more. What a LayerNorm or a softmax reads,
/// and attention's probabilities, get 16 bits where the scheme has them.
Plan make_plan(const Graph& graph, const Scheme& scheme = {});

/// The products that compute the group's tensors, be it through a fused node, or that read them.
std::vector<ValueId> products_around(const ScaleGroup& group, const Plan& plan,
                                     const Dataflow& flow);

/// After a change of precisions under Coverage::integer_layers, makes float exactly the tensors
/// that lie between float layers.
void settle_float_layers(Plan& plan, const Graph& graph);

/// The quantized graph for a calibrated plan.
Graph apply_plan(const Graph& graph, const Plan& plan);

}  // namespace edgewise
