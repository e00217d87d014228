#pragma once

#include "ir/onnx_node.h"

namespace edgewise::onnx_format {

struct Declared {
  std::string name;
  Type type;  ///< A size of -1 depends on the data.
};

/// All that a written file holds.
struct Contents {
  int64_t opset = 0;
  std::map<std::string, int64_t> domains;  ///< The versions of other domains; 1 where not listed.
  std::vector<Declared> inputs;
  std::vector<Declared> outputs;
  std::vector<Declared> inner;
  std::vector<std::pair<std::string, Tensor>> initializers;
  std::vector<FileNode> nodes;
};

/// Throws Invalid for what a file cannot hold.
std::string encode(const Contents& contents);

/// What adds these entries to a model, as protobuf merges messages that follow each other.
std::string encode_metadata(const std::map<std::string, std::string>& metadata);

/// The `TensorProto.DataType`.
int64_t element_code(DType dtype);

}  // namespace edgewise::onnx_format
