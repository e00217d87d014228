#pragma once

#include "base/files.h"
#include "formats/onnx/file.h"

namespace edgewise {

/// The inputs and nodes that a model's ONNX source declares. It can be had before shapes are known.
struct Outline {
  bool is_parsed = false;  ///< The file is an archive, whose shapes and cut are fixed.
  std::vector<onnx_format::FileValue> inputs;
  std::vector<onnx_format::FileNode> nodes;
};

/// Empty for another kind of model, and for a damaged one, which opening it then explains.
Outline outline_of(const Path& model);

}  // namespace edgewise
