#pragma once

#include "ir/onnx_node.h"

namespace edgewise::onnx_format {

/// Only the nodes that the outputs need, each after those that it reads, and otherwise in the
/// order that they had. Throws Invalid for a cycle or a tensor that is written twice.
void put_in_running_order(Body& body);

/// A node with an empty or repeated name becomes `Name#position`.
void make_names_unique(std::vector<FileNode>& nodes);

}  // namespace edgewise::onnx_format
