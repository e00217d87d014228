#include "tensor/tensor.h"

#include <bit>
#include <cmath>
#include <limits>

namespace edgewise {
namespace {

static_assert(std::endian::native == std::endian::little, "files are read and written in place");

std::string_view as_text(const void* data, size_t size) {
  return {static_cast<const char*>(data), size};
}

template <class To, class From>
To cast_element(From value) {
  if constexpr (std::is_floating_point_v<From> && std::is_integral_v<To>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(value)) return 0;
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
  }
  return static_cast<To>(value);
}

// Checks before the tensor is allocated, because a damaged file can claim any shape.
Type fitting(Type type, std::string_view bytes) {
  check_shape(type.shape);
  require(std::ssize(bytes) == type.bytes(), "a ", type.dtype, " tensor of shape ", type.shape,
          " needs ", type.bytes(), " bytes but has ", bytes.size());
  return type;
}

}  // namespace

Tensor::Tensor(Type type) : type_(std::move(type)) {
  check_type(type_);
  // NOLINTNEXTLINE(modernize-make-shared): its counts would cost the elements their alignment.
  storage_.reset(new std::byte[type_.bytes()]());
}

Tensor::Tensor(Type type, std::string_view bytes) : Tensor(fitting(std::move(type), bytes)) {
  bytes.copy(mutable_view().as<char>(), bytes.size());
}

Tensor::Tensor(ConstView source)
    : Tensor(source.type(), as_text(source.data(), source.type().bytes())) {}

Tensor Tensor::floats(const Shape& shape, std::span<const float> values) {
  return {Type::float32(shape), as_text(values.data(), values.size_bytes())};
}

Tensor Tensor::integers(const Shape& shape, std::span<const int64_t> values) {
  return {Type{DType::int64, shape, {}}, as_text(values.data(), values.size_bytes())};
}

std::string_view Tensor::bytes() const { return as_text(storage_.get(), type_.bytes()); }

Tensor Tensor::reshaped(const Shape& shape) const {
  require(shape.product() == elements(), "cannot reshape ", type_.shape, " to ", shape);
  Tensor result = *this;
  result.type_.shape = shape;
  return result;
}

Shape one_of(int64_t count, Shape shape) {
  if (count == 1) return shape;
  const int axis = first_long_axis(shape);
  require(axis < shape.rank() && count > 0 && shape[axis] % count == 0, "the shape ", shape,
          " does not hold ", count, " items");
  shape[axis] /= count;
  return shape;
}

Tensor Tensor::item(int64_t index, int64_t count) const {
  if (count == 1) return *this;
  const Type type = type_.with_shape(one_of(count, shape()));
  return {type, bytes().substr(index * type.bytes(), type.bytes())};
}

Tensor Tensor::converted(DType dtype) const {
  if (dtype == type_.dtype) return *this;
  Tensor result(Type{dtype, shape(), {}});
  convert_elements(view(), result.mutable_view());
  return result;
}

std::vector<ConstView> views_of(std::span<const Tensor> tensors) {
  return mapped(tensors, [](const Tensor& tensor) { return tensor.view(); });
}

void convert_elements(ConstView from, View to) {
  const int64_t count = from.elements();
  const bool to_truth = to.type().dtype == DType::boolean;
  with_element_type(from.type().dtype, [&]<class From>(From) {
    with_element_type(to.type().dtype, [&]<class To>(To) {
      for (int64_t i = 0; i < count; ++i) {
        const From value = from.as<From>()[i];
        to.as<To>()[i] = to_truth ? static_cast<To>(value != 0) : cast_element<To>(value);
      }
    });
  });
}

float half_to_float(uint16_t bits) {
  const int exponent = bits >> 10 & 31;
  const int fraction = bits & 1023;
  float magnitude = fraction == 0 ? HUGE_VALF : std::nanf("");
  if (exponent == 0) {
    magnitude = std::ldexp(static_cast<float>(fraction), -24);
  } else if (exponent < 31) {
    magnitude = std::ldexp(static_cast<float>(fraction + 1024), exponent - 25);
  }
  return bits >> 15 != 0 ? -magnitude : magnitude;
}

}  // namespace edgewise
