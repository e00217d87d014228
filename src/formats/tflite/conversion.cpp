#include "formats/tflite/conversion.h"

#include <algorithm>
#include <utility>

namespace edgewise::tflite_format {

const FileTensor& Conversion::input_tensor(size_t index) const {
  require(has_input(index), "input ", index, " is missing");
  return file.tensors[node.inputs[index]];
}

const FileTensor& Conversion::output_tensor(size_t index) const {
  require(index < node.outputs.size(), "output ", index, " is missing");
  return file.tensors[node.outputs[index]];
}

ValueId Conversion::input(size_t index) const {
  require(has_input(index), "input ", index, " is missing");
  return values.computed(node.inputs[index]);
}

ValueId Conversion::float_input(size_t index) const {
  const DType dtype = b.type(input(index)).dtype;
  require_support(dtype == DType::float32, "an input of type ", dtype);
  return input(index);
}

std::vector<ValueId> Conversion::all_inputs() const {
  std::vector<ValueId> ids{input(0)};
  while (ids.size() < node.inputs.size()) ids.push_back(input(ids.size()));
  return ids;
}

Tensor Conversion::constant(size_t index) const {
  const Tensor* tensor = b.graph.constant(input(index));
  require_support(tensor != nullptr, "computing `", input_tensor(index).name, "` at run time");
  return *tensor;
}

Integers Conversion::integers(size_t index) const {
  const Tensor tensor = constant(index).converted(DType::int64);
  Integers numbers(tensor.values<int64_t>().begin(), tensor.values<int64_t>().end());
  // No axis is longer, and so sums and products of two cannot overflow.
  for (int64_t& number : numbers) number = std::clamp(number, -max_elements - 1, max_elements);
  return numbers;
}

PerAxis Conversion::per_axis(size_t index) const {
  const Integers numbers = integers(index);
  return {numbers.begin(), numbers.end()};
}

int64_t Conversion::integer(size_t index) const {
  const Integers numbers = integers(index);
  require(numbers.size() == 1, "`", input_tensor(index).name, "` must be one number");
  return numbers[0];
}

Table Conversion::options(Options kind) const {
  return node.options_tag == static_cast<uint8_t>(kind) ? node.options : Table();
}

ValueId Conversion::weights(size_t data, size_t index) const {
  FileTensor tensor = input_tensor(index);
  if (is_quantized(input_tensor(data)) || !is_quantized(tensor) ||
      tensor.type != ElementType::uint8 || tensor.data.empty()) {
    return float_input(index);
  }
  // The first dynamic-range files were written before the format had a type for their int8.
  tensor.type = ElementType::int8;
  tensor.zero_points.clear();
  return b.constant(dequantized_constant(tensor));
}

ValueId Conversion::bias(size_t data, size_t weights, size_t index, int64_t filters) const {
  if (!has_input(index)) return b.constant(Tensor(Type::float32({filters})));
  FileTensor tensor = input_tensor(index);
  const std::optional<Levels> levels = levels_of(input_tensor(data));
  if (!levels || !is_quantized(input_tensor(weights)) || tensor.type != ElementType::int32) {
    return b.reshape(float_input(index), {filters});
  }
  // It is added to integer sums, so it is in their steps whatever scale it claims.
  require_support(!tensor.data.empty(), "computing `", tensor.name, "` at run time");
  tensor.scales = input_tensor(weights).scales;
  for (float& scale : tensor.scales) scale *= levels->scale;
  tensor.zero_points.clear();
  return b.constant(dequantized_constant(tensor).reshaped({filters}));
}

ValueId Conversion::scalar_like(ValueId like, float value) const {
  const DType dtype = b.type(like).dtype;
  return b.cast(b.scalar(value), dtype);
}

ValueId Conversion::known_result(const Shape& shape, const Integers& numbers) const {
  return b.constant(Tensor::integers(shape, numbers).converted(computed_dtype(output_tensor())));
}

ValueId Conversion::activated(ValueId x, Activation activation) const {
  const bool real = b.type(x).dtype == DType::float32;
  const auto at_least = [&](float low) {
    return b.binary(BinaryFunction::maximum, x, scalar_like(x, low));
  };
  const auto clipped = [&](float low, float high) {
    if (real) return b.unary(UnaryFunction::clip, x, low, high);
    const ValueId raised = at_least(low);
    return b.binary(BinaryFunction::minimum, raised, scalar_like(x, high));
  };
  switch (activation) {
    case Activation::none: return x;
    case Activation::relu: return real ? b.unary(UnaryFunction::relu, x) : at_least(0);
    case Activation::relu_n1_to_1: return clipped(-1, 1);
    case Activation::relu6: return clipped(0, 6);
    case Activation::tanh: return b.unary(UnaryFunction::tanh, x);
  }
  throw Unsupported(
      cat("the fused activation ", static_cast<int>(activation), " is not supported"));
}

bool Conversion::only_moves_data_on(const Levels& levels) const {
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    if (has_input(i) && computed_dtype(input_tensor(i)) == DType::float32 &&
        levels_of(input_tensor(i)) != levels) {
      return false;
    }
  }
  return std::all_of(b.graph.nodes.begin() + static_cast<ptrdiff_t>(first_added),
                     b.graph.nodes.end(), [](const Node& added) { return keeps_scale(added.op); });
}

ValueId Conversion::rounded(ValueId x, size_t output) const {
  const std::optional<Levels> levels = levels_of(output_tensor(output));
  if (!levels) return x;
  if (b.type(x).dtype == levels->dtype) return reals_of(b, x, *levels);
  // What was done to a constant has left no nodes to look at.
  if (b.graph.constant(x) == nullptr && only_moves_data_on(*levels)) return x;
  return rounded_to(b, x, *levels);
}

Shape with_axis(const Shape& shape, int axis) {
  Shape result = shape.part(0, axis);
  result.push_back(1);
  for (const int64_t size : shape.part(axis, shape.rank())) result.push_back(size);
  return result;
}

Shape without_axis(const Shape& shape, int axis) {
  Shape result = shape.part(0, axis);
  for (const int64_t size : shape.part(axis + 1, shape.rank())) result.push_back(size);
  return result;
}

}  // namespace edgewise::tflite_format
