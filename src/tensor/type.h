#pragma once

#include <optional>
#include <vector>

#include "tensor/shape.h"

namespace edgewise {

/// Element types that graphs compute with. Files' other types are widened when read. Only our
/// quantizer makes int4; an int4 takes a byte in memory.
enum class DType { float32, uint8, int8, int32, int64, boolean, uint16, int4 };
constexpr auto names(DType) {
  return std::array{"float32", "uint8", "int8", "int32", "int64", "bool", "uint16", "int4"};
}

/// The highest level of a quantized activation or weight.
constexpr int32_t top_level(DType dtype) {
  if (dtype == DType::uint16) return UINT16_MAX;
  if (dtype == DType::int4) return 7;
  return dtype == DType::int8 ? INT8_MAX : UINT8_MAX;
}

/// Calls `use` with a zero of the C++ type that stores `dtype`.
template <class Use>
decltype(auto) with_element_type(DType dtype, Use&& use) {
  if (dtype == DType::float32) return use(float{});
  if (dtype == DType::int8 || dtype == DType::int4) return use(int8_t{});
  if (dtype == DType::uint16) return use(uint16_t{});
  if (dtype == DType::int32) return use(int32_t{});
  if (dtype == DType::int64) return use(int64_t{});
  return use(uint8_t{});
}

inline int64_t element_size(DType dtype) {
  return with_element_type(dtype, [](auto zero) -> int64_t { return sizeof zero; });
}

struct Range {
  float low = 0;
  float high = 0;

  bool operator==(const Range& other) const = default;
};

/// An integer q stands for `(q - zero_point) * scale`.
struct Quantization {
  std::vector<float> scales;  ///< One, or for weights one for each index of axis 0.
  int32_t zero_point = 0;

  float scale(int64_t channel = 0) const { return scales[scales.size() == 1 ? 0 : channel]; }
  bool operator==(const Quantization& other) const = default;

  static void fields(auto& self, auto&& field) {
    field("scales", self.scales);
    field("zero_point", self.zero_point);
  }
};

struct Type {
  DType dtype = DType::float32;
  Shape shape;
  std::optional<Quantization> quantization;

  static Type float32(const Shape& shape) { return {DType::float32, shape, {}}; }

  int64_t elements() const { return shape.product(); }
  int64_t bytes() const { return elements() * element_size(dtype); }
  bool is_quantized() const { return quantization.has_value(); }
  /// Quantized as weights are, and not as activations.
  bool holds_weights() const {
    return is_quantized() && (dtype == DType::int8 || dtype == DType::int4);
  }
  bool holds_activations() const { return is_quantized() && !holds_weights(); }
  /// Whether the elements stand for real numbers, directly or through a quantization.
  bool is_real() const { return dtype == DType::float32 || is_quantized(); }
  Type with_shape(const Shape& other) const { return {dtype, other, quantization}; }
  bool stored_like(const Type& other) const {
    return dtype == other.dtype && quantization == other.quantization;
  }
  bool operator==(const Type& other) const = default;

  static void fields(auto& self, auto&& field) {
    field("dtype", self.dtype);
    field("shape", self.shape);
    field("quantization", self.quantization);
  }
};

/// Throws Invalid unless the shape is sound and any quantization is one of the two in use:
/// uint8 or uint16 with one scale, or int8 or int4 for weights.
void check_type(const Type& type);

}  // namespace edgewise
