#pragma once

#include "formats/source.h"

namespace edgewise {

/// A source model's outputs by its own runtime, which shares no code with ours.
struct ReferenceRun {
  std::string runtime;  ///< `onnxruntime` or `litert`.
  std::vector<Tensor> outputs;
};

/// Runs the model in the user's Python: `$EDGEWISE_PYTHON`, or else `python3`. Throws Invalid if
/// that lacks the runtime, or the runtime refuses the model.
ReferenceRun run_reference(const SourceFiles& source, std::span<const Port> ports,
                           std::span<const Tensor> inputs);

}  // namespace edgewise
