#pragma once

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
    for (int64_t i = 0; i < rows.count; ++i) {
      const Floats exponential = formulas::exp(read(rows.from + i * rows.from_pitch) - peak);
      write(exponential, rows.to + i * rows.to_pitch);
      total += exponential;
    }
    for (int64_t i = 0; i < rows.count; ++i) {
      write(read(rows.to + i * rows.to_pitch) / total, rows.to + i * rows.to_pitch);
    }
  });
}

}  // namespace edgewise::kernels::simd
