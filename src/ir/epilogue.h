#pragma once

#include "base/document.h"
#include "ir/onnx_node.h"

namespace edgewise {

/// A node that cannot be run.
struct Undefined {
  std::string node;
  std::string cause;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("cause", self.cause);
  }
};

/// The end of a model whose shapes depend on data. A graph has static shapes, so these stay the
/// user's own ONNX nodes, and onnx_ops/interpreter.h runs them on the graph's outputs.
struct Epilogue {
  int64_t opset = 0;
  std::vector<std::string> inputs;  ///< What the nodes call the graph's outputs.
  onnx_format::Body body;           ///< Its outputs are the model's.
  std::vector<Undefined> undefined;

  /// Those of `undefined` for which no definition has been registered since.
  std::vector<Undefined> still_undefined() const;

  Document document() const;
  /// Throws Invalid.
  static Epilogue from(const Document& document);
};

}  // namespace edgewise
