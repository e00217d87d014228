#pragma once

#include "formats/onnx/file.h"
#include "formats/onnx/write/draft.h"

// The user's own nodes in a written file: those of an epilogue, and operators that we do not know.

namespace edgewise::onnx_format {

/// What the user's names for tensors stand for.
using Bindings = std::map<std::string, Term>;

/// Adds the node, with its float types widened as the importer does, and binds its outputs.
void copy_node(Draft& d, const FileNode& node, Bindings& bindings);

/// The user's file, with its nodes named as the importer names them.
File reread(const SourceFiles& source);

/// The node of the file that an Opaque node of the graph stands for. Throws Invalid.
const FileNode& original_of(const File& file, const Graph& graph, const Node& node);

}  // namespace edgewise::onnx_format
