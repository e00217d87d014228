#pragma once

#include <map>
#include <optional>
#include <variant>

#include "base/function_ref.h"
#include "tensor/tensor.h"

// An ONNX file as plain structs. Protobuf's headers are slow to compile, and stay behind this one.

namespace edgewise::onnx_format {

/// Empty for the kinds that no converter reads, such as a subgraph.
using Attribute = std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
                               std::vector<float>, Tensor>;

struct FileNode {
  std::string name;
  std::string op_type;  ///< `domain::Type` outside the default domain.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  std::map<std::string, Attribute, std::less<>> attributes;
};

struct Dimension {
  std::optional<int64_t> size;
  std::string symbol;
};

struct FileValue {
  std::string name;
  int32_t element_type = 0;
  std::optional<std::vector<Dimension>> shape;
};

struct File {
  int64_t opset = 0;
  std::vector<FileValue> inputs;  ///< Without the weights that old files list among them.
  std::vector<FileValue> outputs;
  std::map<std::string, std::optional<Tensor>> initializers;  ///< Null for an unsupported type.
  std::vector<FileNode> nodes;
  std::map<std::string, std::string> metadata;
};

struct ElementType {
  std::string_view name;
  DType dtype;  ///< What graphs compute with in its place.
};

/// Null for strings and the other types that graphs cannot hold.
std::optional<ElementType> element_type(int64_t code);

/// Gives the bytes of a weight file.
using ExternalReader = FunctionRef<std::string_view(const std::string& location)>;

/// Throws Invalid if the bytes are not a whole model.
File parse_file(std::string_view bytes, ExternalReader external);

}  // namespace edgewise::onnx_format
