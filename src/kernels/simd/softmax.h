#pragma once

#include "kernels/simd/four.h"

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
    for (int64_t first = 0; first < rows.count; first += 4) {
      const int64_t last = rows.count - 1;
      Reals<Isa> x;
      unrolled<4>([&](int i) {
        x.parts[i] =
            read(rows.from + (first + i < last ? first + i : last) * rows.from_pitch) - peak;
      });
      // Masks give many exponentials that underflow, which is slow on x86.
      const auto vanishes = x < formulas::exp_vanishes;
      x = choose(vanishes, Reals<Isa>{}, formulas::exp(choose(vanishes, Reals<Isa>{}, x)));
      unrolled<4>([&](int i) {
        if (first + i > last) return;
        write(x.parts[i], rows.to + (first + i) * rows.to_pitch);
        total += x.parts[i];
      });
    }
    for (int64_t i = 0; i < rows.count; ++i) {
      write(read(rows.to + i * rows.to_pitch) / total, rows.to + i * rows.to_pitch);
    }
  });
}

/// Plain loops, of which the compiler gives all but the table's the set's own vectors.
template <class Isa>
int64_t look_below_peak(const uint16_t* table, uint16_t last, const uint16_t* levels,
                        uint16_t* entries, int64_t count) {
  uint16_t peak = 0;
  for (int64_t i = 0; i < count; ++i) peak = formulas::larger(levels[i], peak);
  for (int64_t i = 0; i < count; ++i) {
    entries[i] = formulas::smaller(static_cast<uint16_t>(peak - levels[i]), last);
  }
  int64_t total = 0;
#pragma GCC unroll 8
  for (int64_t i = 0; i < count; ++i) total += entries[i] = table[entries[i]];
  return total;
}

}  // namespace edgewise::kernels::simd
