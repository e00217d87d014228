#pragma once

#include <cmath>

#include "ir/ops/common.h"
#include "kernels/reference/scalar.h"

// What Conv and MatMul share: how products are added up and how a sum becomes an output.

namespace edgewise {

inline float multiply_add(float sum, float x, float w) { return std::fma(x, w, sum); }
/// With a bias near the end of its range it wraps, as the kernels do.
inline int32_t multiply_add(int32_t sum, int16_t x, int16_t w) {
  return static_cast<int32_t>(static_cast<uint32_t>(sum) + static_cast<uint32_t>(x * w));
}
inline int64_t multiply_add(int64_t sum, int32_t x, int32_t w) { return sum + int64_t{x} * w; }

/// The one factor from an integer sum to the output's units: its steps, or real numbers.
inline float sum_multiplier(const Type& x, const Type& w, int64_t channel, const Type& output) {
  const double step = output.is_quantized() ? output.quantization->scale() : 1.0;
  return static_cast<float>(double{x.quantization->scale()} * w.quantization->scale(channel) /
                            step);
}

/// Stores a value that is already in the output's units.
inline void store_steps(float steps, View output, int64_t index) {
  const Type& type = output.type();
  if (!type.is_quantized()) {
    output.as<float>()[index] = steps;
    return;
  }
  const int32_t level =
      scalar::round_to_level(steps, type.quantization->zero_point, top_level(type.dtype));
  if (type.dtype == DType::uint16) {
    output.as<uint16_t>()[index] = static_cast<uint16_t>(level);
  } else {
    output.as<uint8_t>()[index] = static_cast<uint8_t>(level);
  }
}

inline void store_sum(int64_t sum, float multiplier, View output, int64_t index) {
  store_steps(static_cast<float>(sum) * multiplier, output, index);
}

/// An element as an operand of a product: a float, or an integer less its zero point.
template <class Operand>
Operand operand_at(ConstView tensor, int64_t index) {
  if constexpr (std::is_same_v<Operand, float>) {
    return tensor.as<float>()[index];
  } else {
    const Type& type = tensor.type();
    const int32_t zero = type.quantization->zero_point;
    if (type.dtype == DType::uint8) return static_cast<Operand>(tensor.as<uint8_t>()[index] - zero);
    return static_cast<Operand>(type.dtype == DType::uint16 ? tensor.as<uint16_t>()[index] - zero
                                                            : tensor.as<int8_t>()[index] - zero);
  }
}

inline bool is_quantized_as(const Type& type, DType dtype) {
  return type.is_quantized() && type.dtype == dtype;
}

}  // namespace edgewise
