#pragma once

#include "formats/onnx/file.h"
#include "formats/source.h"

namespace edgewise::onnx_format {

/// The file's inputs with every size fixed: from `shapes`, or 1 for a free batch.
std::vector<Port> resolve_inputs(const File& file, const InputShapes& shapes, Reporter& reporter);

}  // namespace edgewise::onnx_format
