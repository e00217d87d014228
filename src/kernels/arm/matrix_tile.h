#pragma once

#include "kernels/arm/neon.h"

namespace edgewise::kernels {
namespace {

/// Sums a tile of byte products with SMMLA, which multiplies two rows by two columns, two words
/// deep. The weights keep the layout that SDOT takes, and are paired as they are read.
template <int Rows, int Vectors>
[[gnu::noinline, gnu::flatten]] void sum_tile_by_matrices(const Filters& f,
                                                          const std::byte* const* rows,
                                                          Neon::Ints* result) {
  using Ints = Neon::Ints;
  using Halves = int64_t __attribute__((vector_size(16)));
  using simd::load;
  using simd::unrolled;
  Ints sums[Rows / 2][2 * Vectors];
  unrolled<2 * Vectors>([&](int pair) {
    const auto initial = Ints(Halves{} + load<int64_t>(f.initial + pair * sizeof(int64_t)));
    unrolled<Rows / 2>([&](int r) { sums[r][pair] = initial; });
  });
  const std::byte* weights = f.weights;
  // `words` is 2, or 1 at the end of a run.
  const auto add = [&](int64_t offset, auto words) {
    using Piece = std::conditional_t<words == 2, int64_t, int32_t>;
    Ints x[Rows / 2];
    unrolled<Rows / 2>([&](int r) {
      const Halves both{load<Piece>(rows[2 * r] + offset), load<Piece>(rows[2 * r + 1] + offset)};
      x[r] = Neon::Int8Sums::centred(Ints(both));
    });
    unrolled<Vectors>([&](int v) {
      const auto first = load<Ints>(weights + v * sizeof(Ints));
      const Ints second = words == 2 ? load<Ints>(weights + (Vectors + v) * sizeof(Ints)) : Ints{};
      const Ints pairs[]{__builtin_shufflevector(first, second, 0, 4, 1, 5),
                         __builtin_shufflevector(first, second, 2, 6, 3, 7)};
      unrolled<Rows>([&](int i) {
        Ints& sum = sums[i / 2][2 * v + i % 2];  // Clang captures nothing for an `asm`.
        const Ints left = x[i / 2];
        const Ints right = pairs[i % 2];
        asm(".arch armv8.2-a+i8mm\nsmmla %0.4s, %1.16b, %2.16b"
            : "+w"(sum)
            : "w"(left), "w"(right));
      });
    });
    weights += words * Vectors * sizeof(Ints);
  };
  for (const int64_t* run = f.run_offsets; run != f.run_offsets + f.runs; ++run) {
    const int64_t end = *run + f.words_per_run / 2 * 2 * word_size;
    for (int64_t offset = *run; offset != end; offset += 2 * word_size) {
      add(offset, std::integral_constant<int, 2>{});
    }
    if (f.words_per_run % 2 != 0) add(end, std::integral_constant<int, 1>{});
  }
  unrolled<Rows / 2>([&](int r) {
    unrolled<Vectors>([&](int v) {
      const Ints left = sums[r][2 * v];
      const Ints right = sums[r][2 * v + 1];
      result[2 * r * Vectors + v] = __builtin_shufflevector(left, right, 0, 1, 4, 5);
      result[(2 * r + 1) * Vectors + v] = __builtin_shufflevector(left, right, 2, 3, 6, 7);
    });
  });
}

}  // namespace
}  // namespace edgewise::kernels
