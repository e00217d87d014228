#pragma once

#include <map>

#include "formats/source.h"

namespace edgewise {

struct OnnxOptions {
  /// From 11 to 21. Without one, the lowest from 17 on that has all the model's operators.
  std::optional<int64_t> opset;
  /// Where the attributes of operators that Edgewise does not know are taken from.
  const SourceFiles* source = nullptr;
  std::map<std::string, std::string> metadata = {};
};

struct OnnxFile {
  std::string bytes;
  /// For each of the user's nodes, the names of the nodes that do its work here.
  std::multimap<std::string, std::string> nodes;
  /// For each value of a pruned graph, its name here. Empty for one that is fused away.
  std::vector<std::string> tensors;
  int64_t opset = 0;  ///< Not the one asked for if nodes of the user's fix it.
};

/// Writes an NCHW model with the lowest IR version that its opset allows. Inputs and outputs are
/// named as its ports, and nodes and tensors as the user's. Quantized values become pairs of
/// QuantizeLinear and DequantizeLinear. An epilogue fixes the opset, and so does a standard
/// operator that Edgewise does not know. Throws an Error for a node that the opset cannot spell.
OnnxFile write_onnx(const Model& model, const OnnxOptions& options);

}  // namespace edgewise
