#pragma once

#include "formats/inputs.h"
#include "onnx_ops/spelling.h"

namespace edgewise {

/// Builds an Import for a format whose layers can be spelled with ONNX's operators and ours.
class LayerImporter {
 public:
  Builder b;

  void add_inputs(std::span<const DeclaredInput> inputs, const GivenInputs& given,
                  Reporter& reporter);
  /// `convert` gives the node's outputs. What it throws is kept for `finish`, with `help` as the
  /// remedy, and the nodes that follow from it are passed over.
  void add(const SourceNode& node, std::string_view type, std::string_view help,
           FunctionRef<std::vector<ValueId>(std::vector<ValueId>)> convert);
  /// Throws an Error for every node that has failed.
  Import finish(std::span<const std::string> outputs);

  /// As opset 13 has that operator.
  std::vector<ValueId> onnx_outputs(std::string_view op_type, std::vector<ValueId> inputs,
                                    onnx_format::Attributes attributes, size_t count);
  ValueId onnx(std::string_view op_type, std::vector<ValueId> inputs,
               onnx_format::Attributes attributes = {}) {
    return onnx_outputs(op_type, std::move(inputs), std::move(attributes), 1)[0];
  }
  /// The weights in that shape. Throws Invalid if they are not as many.
  ValueId weights(const Tensor& stored, const Shape& shape);

 private:
  void bind(const std::string& name, ValueId id);

  Import result_;
  std::unordered_map<std::string, ValueId> values_;
  std::vector<Diagnostic> errors_;
};

}  // namespace edgewise
