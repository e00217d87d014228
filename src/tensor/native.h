#pragma once

#include "tensor/tensor.h"

namespace edgewise {

/// What chips store.
enum class Element { float32, float16, uint8, int8, uint16, int16, int32, int64 };
constexpr auto names(Element) {
  return std::array{"float32", "float16", "uint8", "int8", "uint16", "int16", "int32", "int64"};
}

struct Half {
  uint16_t bits = 0;

  /// The nearest finite one.
  static Half of(float value);
};

/// Calls `use` with a zero of the type that stores `element`.
template <class Use>
decltype(auto) with_stored_type(Element element, Use&& use) {
  switch (element) {
    case Element::float32: return use(float{});
    case Element::float16: return use(Half{});
    case Element::uint8: return use(uint8_t{});
    case Element::int8: return use(int8_t{});
    case Element::uint16: return use(uint16_t{});
    case Element::int16: return use(int16_t{});
    case Element::int32: return use(int32_t{});
    case Element::int64: break;
  }
  return use(int64_t{});
}

inline int64_t element_size(Element element) {
  return with_stored_type(element, [](auto zero) -> int64_t { return sizeof zero; });
}

/// A function that a chip has applied, and that reading undoes.
enum class Applied { nothing, sigmoid, softmax };
constexpr auto names(Applied) { return std::array{"nothing", "sigmoid", "softmax"}; }

/// What gives that probability through a sigmoid. It is finite for 0 and 1 too.
float logit_of(float probability);

/// A tensor as it lies in a chip's memory, padded and quantized. It may be misaligned.
struct NativeTensor {
  Element element = Element::float32;
  Shape shape = {};
  Strides strides = {};   ///< In bytes.
  int channel_axis = -1;  ///< That of several scales, and of planes.
  /// With `lanes`, channel c lies in plane c / lanes, and its stride steps only within that.
  int64_t lanes = 0;
  int64_t plane_stride = 0;
  std::vector<float> scales{1};  ///< One, or one for each channel; the zero points likewise.
  std::vector<float> zero_points{0};
  Applied applied = Applied::nothing;
  std::byte* data = nullptr;

  static NativeTensor dense(Element element, const Shape& shape);

  float scale(int64_t channel) const { return scales[scales.size() > 1 ? channel : 0]; }
  float zero_point(int64_t channel) const {
    return zero_points[zero_points.size() > 1 ? channel : 0];
  }
  /// In bytes.
  int64_t offset(int axis, int64_t index) const {
    if (axis != channel_axis || lanes == 0) return index * strides[axis];
    return index / lanes * plane_stride + index % lanes * strides[axis];
  }

  /// Throws Invalid unless it is sound, and lies within so many bytes.
  void check(int64_t bytes) const;
  NativeTensor permuted(const Permutation& order) const;
  /// Null unless `other` differs only by axes of size 1.
  std::optional<NativeTensor> with_shape(const Shape& other) const;

  /// The real values, densely.
  void read(float* to) const;
  /// Only those along the last axis, from `offset` bytes on. Any channels must be on that axis.
  void read_row(int64_t offset, float* to) const;
  void write(const float* from) const;
  /// From dense elements of the same type.
  void write_stored(const std::byte* from) const;
};

}  // namespace edgewise
