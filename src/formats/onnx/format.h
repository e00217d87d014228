#pragma once

#include "formats/model_format.h"
#include "formats/onnx/file.h"

namespace edgewise::onnx_format {

ModelFormat format();
Skeleton skeleton(std::string_view model);

/// Makes a graph of the nodes whose shapes are static, and an epilogue of the rest. Throws one
/// Error for all nodes that are wrong, or Invalid if the graph as a whole is.
Import import_file(File file, const GivenInputs& given, Reporter& reporter);

}  // namespace edgewise::onnx_format
