#pragma once

#include <unordered_map>

#include "base/function_ref.h"
#include "formats/inputs.h"

// An ONNX file as plain structs. Protobuf's headers are slow to compile, and stay behind this one.

namespace edgewise::onnx_format {

struct FileValue {
  std::string name;
  int32_t element_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct File {
  int64_t opset = 0;
  std::map<std::string, int64_t> domains;  ///< The version of each that it imports.
  std::vector<FileValue> inputs;           ///< Without the weights that old files list among them.
  std::map<std::string, std::optional<Tensor>> initializers;  ///< Null for an unsupported type.
  Body body;                                                  ///< With local functions inlined.
  std::unordered_map<std::string, FileValue> declared;        ///< Outputs and `value_info`.
  std::map<std::string, std::string> metadata;
};

/// Gives the bytes of a weight file.
using ExternalReader = FunctionRef<std::string_view(const std::string& location)>;

/// Throws Invalid if the bytes are not a whole model. Without `external`, weights are only
/// declared.
File parse_file(std::string_view bytes, ExternalReader external);

}  // namespace edgewise::onnx_format
