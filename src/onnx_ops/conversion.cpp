#include "onnx_ops/conversion.h"

#include <utility>

namespace edgewise::onnx_format {
namespace {

template <class T>
std::vector<T> elements_of(const Tensor& tensor) {
  return {tensor.values<T>().begin(), tensor.values<T>().end()};
}

}  // namespace

ValueId Conversion::input(size_t index) const {
  require(has_input(index), "input ", index, " is missing");
  return *inputs[index];
}

ValueId Conversion::float_input() const {
  const DType dtype = b.type(input(0)).dtype;
  require_support(dtype == DType::float32, "an input of type ", dtype);
  return input(0);
}

std::vector<ValueId> Conversion::all_inputs() const {
  std::vector<ValueId> ids{input(0)};
  while (ids.size() < inputs.size()) ids.push_back(input(ids.size()));
  return ids;
}

Tensor Conversion::constant(size_t index) const {
  const Tensor* tensor = b.graph.constant(input(index));
  if (tensor == nullptr) {
    throw NeedsValue(cat("`", node.inputs[index], "` is computed at run time"));
  }
  return *tensor;
}

std::vector<float> Conversion::constant_floats(size_t index) const {
  return elements_of<float>(constant(index).converted(DType::float32));
}

Integers Conversion::constant_integers(size_t index) const {
  return elements_of<int64_t>(constant(index).converted(DType::int64));
}

std::optional<Integers> Conversion::integers(std::string_view name, size_t input_index) const {
  return has_input(input_index) ? constant_integers(input_index) : attribute<Integers>(name);
}

float Conversion::real(std::string_view name, size_t input_index, float fallback) const {
  if (!has_input(input_index)) return real(name, fallback);
  const std::vector<float> values = constant_floats(input_index);
  require(values.size() <= 1, "`", name, "` must be one number");
  return values.empty() ? fallback : values[0];
}

int Conversion::axis(int64_t fallback) const {
  return normalized_axis(integer("axis", fallback), shape(0).rank());
}

int normalized_axis(int64_t axis, int rank) {
  require(axis >= -rank && axis < rank, "a tensor of rank ", rank, " has no axis ", axis);
  return static_cast<int>(axis < 0 ? axis + rank : axis);
}

int32_t small_integer(int64_t value) {
  require(std::in_range<int32_t>(value), "the number ", value, " is out of range");
  return static_cast<int32_t>(value);
}

ValueId along_axis(Builder& b, ValueId values, int axis, int rank) {
  Shape shape = Shape::filled(rank, 1);
  shape[normalized_axis(axis, rank)] = b.type(values).elements();
  return b.reshape(values, shape);
}

}  // namespace edgewise::onnx_format
