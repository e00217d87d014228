#include "onnx_ops/interpreter.h"

#include "onnx_ops/translator.h"

namespace edgewise {

// With constant inputs, converting a node is running it, so no operator is defined twice.
std::vector<Tensor> interpret(const Epilogue& epilogue, std::span<const ConstView> inputs) {
  onnx_format::Translator translator(epilogue.opset);
  for (size_t i = 0; i < inputs.size(); ++i) {
    translator.bind(epilogue.inputs[i], translator.b.constant(Tensor(inputs[i])));
  }
  for (const onnx_format::FileNode& node : epilogue.body.nodes) {
    try {
      translator.convert(node);
    } catch (const onnx_format::Unsupported& cause) {
      throw Error("unsupported-operator"_code, cat("the model cannot be run: ", cause.what()),
                  "export the model without that node; docs/operators.md lists what can be run",
                  {node.name});
    } catch (const Invalid& cause) {
      throw Error("input-mismatch"_code,
                  cat("the ", node.op_type, " node cannot run on this input: ", cause.what()),
                  "check the input's values, and that the model runs in ONNX Runtime", {node.name});
    }
  }
  std::vector<Tensor> outputs;
  for (const std::string& name : epilogue.body.outputs) {
    const Tensor* tensor = translator.b.graph.constant(translator.find(name));
    require(tensor != nullptr, "the output `", name, "` cannot be computed");
    outputs.push_back(*tensor);
  }
  return outputs;
}

}  // namespace edgewise
