#pragma once

#include <cstdint>

#include "kernels/functions.h"

// The arithmetic of one element. Operators are defined by it, and SIMD kernels must equal it.

namespace edgewise::scalar {

float apply(const Pointwise& f, float x);
float apply(BinaryFunction f, float a, float b);

float exp(float x);
float sigmoid(float x);

/// Rounds `steps` half to even, adds the zero point and saturates to 0..`top`. NaN gives 0.
int32_t round_to_level(float steps, int32_t zero_point, int32_t top);

inline int32_t quantize(float x, float scale, int32_t zero_point, int32_t top = UINT8_MAX) {
  return round_to_level(x / scale, zero_point, top);
}

inline float dequantize(int32_t q, float scale, int32_t zero_point) {
  return static_cast<float>(q - zero_point) * scale;
}

}  // namespace edgewise::scalar
