#pragma once

#include "ir/levels.h"

// An integer input or output of a TFLite file carries its own scale. In a graph, arithmetic
// converts it (ir/levels.h).

namespace edgewise::tflite_format {

struct IntegerPort {
  ValueId port = 0;
  ValueId integers = 0;  ///< The port, or what it is rearranged to or from.
  ValueId reals = 0;
  Levels levels;
  std::vector<const Node*> nodes;  ///< Those that lead from one to the other.
};

/// The conversions that only a scale on a port would do as well: of 8-bit inputs that nothing else
/// reads, and to 8-bit outputs from values that lie on the same levels. The ports may be
/// rearranged before or after.
std::vector<IntegerPort> integer_inputs(const Graph& graph, const Dataflow& flow);
std::vector<IntegerPort> integer_outputs(const Graph& graph, const Dataflow& flow);

}  // namespace edgewise::tflite_format
