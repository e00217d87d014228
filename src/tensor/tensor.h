#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "tensor/type.h"

namespace edgewise {

/// Dense, row-major elements that belong to someone else.
template <class Byte>
class BasicView {
 public:
  BasicView() = default;
  BasicView(const Type& type, Byte* data) : type_(&type), data_(data) {}

  const Type& type() const { return *type_; }
  const Shape& shape() const { return type_->shape; }
  int64_t elements() const { return type_->elements(); }
  Byte* data() const { return data_; }

  template <class T>
  auto* as() const {
    return reinterpret_cast<std::conditional_t<std::is_const_v<Byte>, const T, T>*>(data_);
  }

 private:
  const Type* type_ = nullptr;
  Byte* data_ = nullptr;
};

using View = BasicView<std::byte>;
using ConstView = BasicView<const std::byte>;

/// Dense, row-major elements. Copies share them, so only the tensor's maker writes to it.
class Tensor {
 public:
  /// Filled with zeros.
  explicit Tensor(Type type);
  /// Throws Invalid if `bytes` has the wrong length.
  Tensor(Type type, std::string_view bytes);
  explicit Tensor(ConstView source);

  static Tensor floats(const Shape& shape, std::span<const float> values);
  static Tensor integers(const Shape& shape, std::span<const int64_t> values);

  const Type& type() const { return type_; }
  const Shape& shape() const { return type_.shape; }
  int64_t elements() const { return type_.elements(); }
  std::string_view bytes() const;
  View mutable_view() { return {type_, storage_.get()}; }
  ConstView view() const { return {type_, storage_.get()}; }

  template <class T>
  std::span<const T> values() const {
    return {view().as<T>(), static_cast<size_t>(elements())};
  }
  template <class T>
  std::span<T> mutable_values() {
    return {mutable_view().as<T>(), static_cast<size_t>(elements())};
  }

  /// The same elements under another shape.
  Tensor reshaped(const Shape& shape) const;
  /// Part `index` of `count` equal parts of the elements, with its first long axis shortened.
  Tensor item(int64_t index, int64_t count) const;
  /// Converted as by `convert_elements`.
  Tensor converted(DType dtype) const;

 private:
  Type type_;
  std::shared_ptr<std::byte[]> storage_;
};

/// The shape of one of `count` items that lie along the first axis longer than 1. Throws Invalid.
Shape one_of(int64_t count, Shape shape);

std::vector<ConstView> views_of(std::span<const Tensor> tensors);

/// Casts each element, ignoring quantization. A float loses its fraction and saturates.
void convert_elements(ConstView from, View to);

/// Widens IEEE half-precision numbers, given as their bits.
float half_to_float(uint16_t bits);

}  // namespace edgewise
