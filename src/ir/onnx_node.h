#pragma once

#include <map>
#include <memory>
#include <variant>

#include "base/document.h"
#include "tensor/tensor.h"

// ONNX nodes as plain structs: what the importer reads, and what an epilogue keeps.

namespace edgewise::onnx_format {

struct Body;

/// Empty for the kinds that no converter reads, such as a sparse tensor.
using Attribute =
    std::variant<std::monostate, int64_t, float, std::string, std::vector<int64_t>,
                 std::vector<float>, std::vector<std::string>, Tensor, std::shared_ptr<const Body>>;

using Attributes = std::map<std::string, Attribute, std::less<>>;

struct FileNode {
  std::string name;
  std::string op_type;  ///< `domain::Type` outside the default domain.
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Attributes attributes;
};

/// The `op_type` of a node that stands for an input of a subgraph, such as a loop's counter. It has
/// the attributes `dtype` and `shape`, with -1 for a free size, as far as the file states them.
inline constexpr std::string_view subgraph_input = "#input";

/// Nodes in running order. They may also read the tensors around them.
struct Body {
  std::vector<FileNode> nodes;
  std::vector<std::string> outputs;
};

// For files. The readers throw Invalid.
Document write_attributes(const Attributes& attributes);
Attributes read_attributes(const Document& document);
Document write_body(const Body& body);
Body read_body(const Document& document);

}  // namespace edgewise::onnx_format
