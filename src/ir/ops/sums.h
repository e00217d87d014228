#pragma once

#include <cmath>

#include "ir/ops/common.h"
#include "kernels/reference/scalar.h"

// What Conv and MatMul share: how products are added up and how a sum becomes an output.

namespace edgewise {

inline float multiply_add(float sum, float x, float w) { return std::fma(x, w, sum); }
inline int32_t multiply_add(int32_t sum, int16_t x, int16_t w) { return sum + x * w; }

/// The one factor from an integer sum to the output's units: its steps, or real numbers.
inline float sum_multiplier(const Type& x, const Type& w, int64_t channel, const Type& output) {
  const double step = output.is_quantized() ? output.quantization->scale() : 1.0;
  return static_cast<float>(double{x.quantization->scale()} * w.quantization->scale(channel) /
                            step);
}

inline void store_sum(int32_t sum, float multiplier, View output, int64_t index) {
  const float steps = static_cast<float>(sum) * multiplier;
  if (const auto& quantization = output.type().quantization) {
    output.as<uint8_t>()[index] = scalar::round_to_byte(steps, quantization->zero_point);
  } else {
    output.as<float>()[index] = steps;
  }
}

/// An element as an operand of a product: a float, or an integer less its zero point.
template <class Operand>
Operand operand_at(ConstView tensor, int64_t index) {
  if constexpr (std::is_same_v<Operand, float>) {
    return tensor.as<float>()[index];
  } else if (tensor.type().dtype == DType::int8) {
    return static_cast<Operand>(tensor.as<int8_t>()[index] -
                                tensor.type().quantization->zero_point);
  } else {
    return static_cast<Operand>(tensor.as<uint8_t>()[index] -
                                tensor.type().quantization->zero_point);
  }
}

inline bool is_quantized_as(const Type& type, DType dtype) {
  return type.is_quantized() && type.dtype == dtype;
}

}  // namespace edgewise
