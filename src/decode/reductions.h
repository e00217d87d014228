// Reductions of many floats, in lanes that any compiler turns into vectors.
#pragma once

#include <cstdint>
#include <span>

namespace edgewise {

// These two pass over NaN.
float least_of(std::span<const float> values);
float peak_of(std::span<const float> values);

float sum_of(std::span<const float> values);
int64_t sum_of(std::span<const uint8_t> values);

}  // namespace edgewise
