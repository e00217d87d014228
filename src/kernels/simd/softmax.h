#pragma once

#include "kernels/simd/pointwise.h"
#include "kernels/simd/vectors.h"

namespace edgewise::kernels::simd {

/// Each lane has a column of its own, so the sums keep the reference's order.
template <class Isa>
[[gnu::flatten]] void softmax(const Rows& floats) {
  using Floats = typename Isa::Floats;
  const Rows rows = floats;
  for_each_vector<Isa::lanes>(rows.length, [&](int64_t column, int64_t count) {
    const auto read = [&](const std::byte* row) {
      return load_up_to<Isa, Floats>(row + column * word_size, count * word_size);
    };
    const auto write = [&](Floats values, std::byte* row) {
      store_up_to<Isa>(values, row + column * word_size, count * word_size);
    };
    auto peak = formulas::splat<Floats>(-__builtin_inff());
    for (int64_t i = 0; i < rows.count; ++i) {
      peak = formulas::larger(read(rows.from + i * rows.from_pitch), peak);
    }
    Floats total{};
    constexpr int64_t together = 32;
    for (int64_t first = 0; first < rows.count; first += together) {
      const auto height =
          static_cast<int>(rows.count - first < together ? rows.count - first : together);
      Floats own[together];
      for (int i = 0; i < height; ++i) {
        own[i] = read(rows.from + (first + i) * rows.from_pitch) - peak;
      }
      apply_in_place<Isa>({UnaryFunction::exp}, own, height);
      for (int i = 0; i < height; ++i) {
        write(own[i], rows.to + (first + i) * rows.to_pitch);
        total += own[i];
      }
    }
    for (int64_t i = 0; i < rows.count; ++i) {
      write(read(rows.to + i * rows.to_pitch) / total, rows.to + i * rows.to_pitch);
    }
  });
}

}  // namespace edgewise::kernels::simd
