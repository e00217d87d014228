#pragma once

#include "formats/source.h"

namespace edgewise {

/// The outputs of `model` by the source's own runtime, which shares no code with ours. It runs in
/// the user's Python: `$EDGEWISE_PYTHON`, or else `python3`. Throws Invalid if that lacks the
/// runtime, or the runtime refuses the model.
std::vector<Tensor> run_reference(const SourceFiles& source, const Description& model,
                                  std::span<const Tensor> inputs);

}  // namespace edgewise
