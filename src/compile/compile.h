#pragma once

#include "ir/graph.h"

namespace edgewise {

struct Compilation {
  Graph graph;
  /// For each computed value of the source graph, the compiled value that holds its elements.
  std::vector<ValueId> holders;
};

/// Turns an NCHW graph into the form that the runtime takes, with the same results to the bit:
/// images channels-last, quantized activations as tables, every change of scale a node of its
/// own, and the source's shapes and plain types at both ends.
Graph compile(const Graph& graph);

/// For a float model: has those of its layers that gain by it take Winograd's method. That rounds
/// differently, so the choice is the graph's, and the same for every CPU.
Graph with_winograd(Graph graph);

/// As `compile`, for those who need to find values again. It leaves unused constants in.
Compilation compile_traceably(const Graph& graph);

/// The layout pass alone, for files whose operators are channels-last. Activations stay formulas
/// and values keep their types. Inputs and outputs that are images (compile/images.h) become
/// NHWC too, and the heads are dropped. Recurrent layers are unrolled.
Graph channels_last(const Graph& graph);

/// A compiled value as the source model has it: float32 and in its own shape.
Tensor in_source_form(const Value& value, ConstView stored);

}  // namespace edgewise
