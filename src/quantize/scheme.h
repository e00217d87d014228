#pragma once

#include "ir/graph.h"

namespace edgewise {

/// Which tensors of an NPU segment are stored as integers.
enum class Coverage {
  between_products,  ///< The last layers give floats straight from their sums.
  outputs_too,       ///< Also the tensors that leave the segment.
  /// Each layer is an integer one or a float one, and an integer one rounds all that it reads and
  /// gives. So a tensor is float only between float layers.
  integer_layers,
  all_but_sums,  ///< All, but a convolution's sums where they leave the segment or enter an add.
  everything     ///< All, in 8 bits, with the scales that TFLite fixes for some operators.
};

/// What of a node has more than 8 bits.
struct Widths {
  bool input = false;
  bool weights = false;
  bool output = false;
};

/// How a device quantizes. A target hands one to the quantizer; the default is our runtime's.
struct Scheme {
  bool weights_per_channel = true;
  bool symmetric_activations = false;
  Coverage coverage = Coverage::between_products;
  // What it runs besides 8 bits, without leaving the device.
  bool has_int16 = true;
  bool has_int4 = true;
  bool has_float = true;
  /// Its compiler is given weights as floats, and takes a filter's scale from the largest.
  bool rederives_weight_scales = false;
  /// The values around a node that it takes or gives only in 8 bits.
  std::vector<ValueId> (*narrow_values)(const Graph&, const Dataflow&, const Node&) = nullptr;
  /// Roughly the node's latency, in any unit. Promotion needs it to spend what can be spared.
  double (*latency)(const Graph&, const Node&, Widths) = nullptr;
};

}  // namespace edgewise
