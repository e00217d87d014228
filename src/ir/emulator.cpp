#include "ir/emulator.h"

#include "base/supervisor.h"

namespace edgewise {

Tensor dequantized(const Tensor& tensor) {
  if (!tensor.type().is_quantized()) return tensor;
  const Quantization& q = *tensor.type().quantization;
  Tensor result = tensor.converted(DType::float32);
  const int64_t per_scale = tensor.elements() / std::ssize(q.scales);
  int64_t index = 0;
  for (float& value : result.mutable_values<float>()) {
    value =
        scalar::dequantize(static_cast<int32_t>(value), q.scale(index++ / per_scale), q.zero_point);
  }
  return result;
}

Tensor stored_as(const Tensor& tensor, const Type& storage) {
  if (tensor.type().stored_like(storage)) return tensor;
  Tensor reals = dequantized(tensor);
  if (!storage.is_quantized()) return reals;
  const float scale = storage.quantization->scale();
  Tensor result(storage.with_shape(tensor.shape()));
  int64_t index = 0;
  for (const float x : reals.values<float>()) {
    store_steps(x / scale, result.mutable_view(), index++);
  }
  return result;
}

Tensor in_steps_of(const Type& result, const Tensor& gains) {
  Tensor steps(dequantized(gains).view());
  for (float& gain : steps.mutable_values<float>()) {
    gain /= result.is_quantized() ? result.quantization->scale() : 1;
  }
  return steps;
}

Tensor evaluate(const Operator& op, std::span<const Tensor> inputs, const Type& output) {
  stop_if_cancelled();
  const bool on_integers = std::holds_alternative<Lookup>(op) ||
                           (traits_of(op).integer_sums && inputs[0].type().is_quantized());
  std::vector<Tensor> operands;
  for (const Tensor& input : inputs) operands.push_back(on_integers ? input : dequantized(input));
  if (!inputs.empty() && normalizes_levels(op, inputs[0].type())) operands[0] = inputs[0];
  if (std::holds_alternative<Gain>(op) && output.is_quantized()) {
    for (const size_t index : {1, 2}) operands[index] = in_steps_of(output, operands[index]);
    const Type steps{output.dtype, output.shape,
                     Quantization{{1}, output.quantization->zero_point}};
    return {output, stored_as(evaluate(op, operands, Type::float32(output.shape)), steps).bytes()};
  }
  Tensor result(output.is_quantized() && !on_integers ? Type::float32(output.shape) : output);
  evaluate_plain(op, views_of(operands), result.mutable_view());
  return stored_as(result, output);
}

Tensor transposed(const Tensor& tensor, const Permutation& order) {
  check_permutation(order, tensor.shape().rank());
  return evaluate(Transpose{order}, {&tensor, 1},
                  tensor.type().with_shape(permute(tensor.shape(), order)));
}

std::vector<Tensor> emulate(const Graph& graph, std::span<const Tensor> inputs, Observer observer) {
  require(graph.layout == Layout::nchw, "the emulator runs only NCHW graphs");
  const Dataflow flow(graph);
  std::vector<std::optional<Tensor>> known = mapped(graph.values, &Value::constant);
  const auto learn = [&](ValueId id, Tensor tensor) {
    if (observer) observer(id, tensor.view());
    known[id] = std::move(tensor);
  };

  for (size_t i = 0; i < inputs.size(); ++i) {
    learn(graph.inputs[i], stored_as(inputs[i], graph.type(graph.inputs[i])));
  }
  for (const Node& node : graph.nodes) {
    std::vector<Tensor> operands;
    operands.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) operands.push_back(*known[id]);
    learn(node.output, evaluate(node.op, operands, graph.type(node.output)));
    for (const ValueId id : node.inputs) {
      if (flow.consumers(id).back() == &node && !flow.is_result(id)) known[id].reset();
    }
  }
  return mapped(graph.results(), [&](ValueId id) { return dequantized(*known[id]); });
}

}  // namespace edgewise
