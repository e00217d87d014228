#pragma once

#include <set>
#include <unordered_set>

#include "ir/onnx_node.h"

namespace edgewise::onnx_format {

/// In a function, an attribute whose name starts with this holds the name of one of the caller's.
inline constexpr char reference_mark = '@';

/// What the nodes read, or the body gives, without making it.
std::set<std::string> outside_names(const Body& body);

struct Function {
  std::vector<std::string> inputs;
  Body body;
  decltype(FileNode::attributes) defaults;
};

/// By the `op_type` that calls them.
using Functions = std::map<std::string, Function>;

/// Inlines calls, renames the tensors of functions and subgraphs so that all names differ from each
/// other and from `taken`, and adds what a subgraph reads from outside to its node's inputs.
void flatten_scopes(Body& body, const Functions& functions, std::unordered_set<std::string> taken);

}  // namespace edgewise::onnx_format
