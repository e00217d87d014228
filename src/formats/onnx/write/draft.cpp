#include "formats/onnx/write/draft.h"

#include "formats/onnx/write/spell.h"
#include "ir/emulator.h"

namespace edgewise::onnx_format {

Term Draft::add(DraftTensor tensor) {
  tensors.push_back(std::move(tensor));
  return static_cast<Term>(tensors.size() - 1);
}

Term Draft::constant(const Tensor& tensor) {
  const Type plain{tensor.type().dtype, tensor.shape(), {}};
  return add({plain, tensor.type().is_quantized() ? Tensor(plain, tensor.bytes()) : tensor});
}

Term Draft::scalar(float value, DType dtype) {
  return constant(Tensor::floats({}, std::array{value}).converted(dtype));
}

Term Draft::list(const Ints& values) {
  return constant(Tensor::integers({std::ssize(values)}, values));
}

Terms Draft::emit_several(std::string op_type, Terms inputs, Types results, Attributes attributes) {
  while (inputs.back() == omitted) inputs.pop_back();
  Terms outputs;
  for (const Type& result : results) outputs.push_back(add({result}));
  nodes.push_back({std::move(op_type), std::move(inputs), outputs, std::move(attributes), sources});
  return outputs;
}

Term Draft::emit(std::string op_type, Terms inputs, const Type& result, Attributes attributes) {
  return emit_several(std::move(op_type), std::move(inputs), {&result, 1},
                      std::move(attributes))[0];
}

Term Draft::map(std::string op_type, Terms inputs, Attributes attributes) {
  const Type result = type(inputs[0]);
  return emit(std::move(op_type), std::move(inputs), result, std::move(attributes));
}

void Draft::pass(const std::string& name, const Ints& values, int64_t since, Terms& inputs,
                 Attributes& attributes) {
  if (opset >= since) {
    inputs.push_back(list(values));
  } else {
    attributes[name] = values;
  }
}

void Draft::require_opset(int64_t since, std::string_view what) const {
  require(opset >= since, what, " needs opset ", since);
}

Term Draft::apply(const Operator& op, const Terms& inputs) {
  std::vector<Type> types;
  std::vector<Tensor> known;
  for (const Term x : inputs) {
    types.push_back(type(x));
    if (tensors[x].constant) known.push_back(*tensors[x].constant);
  }
  const Type result = infer_type(op, types, Layout::nchw);
  // This also avoids Reshape's other meaning of 0.
  if (result.elements() == 0) return constant(Tensor(result));
  if (known.size() == inputs.size()) return constant(evaluate(op, known, result));
  return std::visit([&](const auto& concrete) { return spell(*this, concrete, inputs, result); },
                    op);
}

}  // namespace edgewise::onnx_format
