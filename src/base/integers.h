#pragma once

#include <cstdint>

namespace edgewise {

/// For a non-negative `value` and a positive `divisor`.
[[gnu::always_inline]] constexpr int64_t ceil_div(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

[[gnu::always_inline]] constexpr int64_t round_up(int64_t value, int64_t multiple) {
  return ceil_div(value, multiple) * multiple;
}

}  // namespace edgewise
