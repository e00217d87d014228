#pragma once

#include "kernels/simd/product.h"

// Products of 16-bit inputs, whose sums outgrow an int32. Short stretches are summed as usual, and
// then added to a sum in two parts.

namespace edgewise::kernels::simd {

/// 256 products of an int16 and nine bits fit an int32.
inline constexpr int64_t words_per_stretch = 128;

template <class Isa>
struct WideSums {
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;

  Ints high;
  Ints low;  ///< Below 65536.

  [[gnu::always_inline]] void start(const Product& p, int64_t column) {
    high = load<Ints>(p.initial_high + column * word_size);
    low = load<Ints>(p.initial + column * word_size);
  }

  [[gnu::always_inline]] void add(Ints stretch) {
    low += stretch & UINT16_MAX;
    high += (stretch >> 16) + (low >> 16);
    low &= UINT16_MAX;
  }

  /// Both parts are exact as floats, so their sum is rounded once.
  [[gnu::always_inline]] void finish(const Product& p, int64_t row, int64_t column) const {
    const Floats sums =
        __builtin_convertvector(high, Floats) * 65536.0F + __builtin_convertvector(low, Floats);
    store_steps<Isa>(sums * load<Floats>(p.multipliers + column),
                     {p.output.data + row * p.output_row_bytes, p.output.encoding}, column,
                     p.columns - column);
  }
};

template <class Isa, int Vectors>
void sum_wide_tile(const Product& p, const std::byte* const* rows,
                   WideSums<Isa> (&sums)[Isa::tile_rows][Vectors]) {
  using Ints = typename Isa::Ints;
  const Ints zeros[Vectors]{};
  const int64_t together =
      p.words_per_run < words_per_stretch ? words_per_stretch / p.words_per_run : 1;
  Product part = p;
  part.initial = reinterpret_cast<const std::byte*>(zeros);
  for (int64_t run = 0; run < p.runs; run += together) {
    part.run_offsets = p.run_offsets + run;
    part.runs = p.runs - run < together ? p.runs - run : together;
    for (int64_t word = 0; word < p.words_per_run; word += words_per_stretch) {
      const int64_t left = p.words_per_run - word;
      part.words_per_run = left < words_per_stretch ? left : words_per_stretch;
      part.weights = p.weights + (run * p.words_per_run + word) * sizeof zeros;
      const std::byte* starts[Isa::tile_rows];
      for (int r = 0; r < Isa::tile_rows; ++r) starts[r] = rows[r] + word * word_size;
      Ints stretch[Isa::tile_rows][Vectors];
      sum_tile<Isa, typename Isa::Int16Sums, Vectors>(part, starts, stretch);
      for (int i = 0; i < Isa::tile_rows * Vectors; ++i) {
        sums[i / Vectors][i % Vectors].add(stretch[i / Vectors][i % Vectors]);
      }
    }
  }
}

template <class Isa, int Vectors = Isa::tile_vectors>
void wide_dense(const Product& product) {
  const Product p = product;
  if constexpr (Vectors > 1) {
    if (p.columns <= (Vectors - 1) * Isa::lanes) return wide_dense<Isa, Vectors - 1>(product);
  }
  for (int64_t first = 0; first < p.rows; first += Isa::tile_rows) {
    const std::byte* rows[Isa::tile_rows];
    WideSums<Isa> sums[Isa::tile_rows][Vectors];
    for (int r = 0; r < Isa::tile_rows; ++r) {
      rows[r] = p.input + p.row_offsets[first + r < p.rows ? first + r : first];
      for (int v = 0; v < Vectors; ++v) sums[r][v].start(p, v * Isa::lanes);
    }
    sum_wide_tile<Isa, Vectors>(p, rows, sums);
    for (int r = 0; r < Isa::tile_rows && first + r < p.rows; ++r) {
      for (int v = 0; v < Vectors; ++v) sums[r][v].finish(p, first + r, v * Isa::lanes);
    }
  }
}

template <class Isa>
void wide_depthwise(const Product& product) {
  using Ints = typename Isa::Ints;
  const Product p = product;
  const int64_t tap_bytes = round_up(p.columns, Isa::lanes) * word_size;
  for (int64_t row = 0; row < p.rows; ++row) {
    for (int64_t column = 0; column < p.columns; column += Isa::lanes) {
      const std::byte* input = p.input + p.row_offsets[row] + column * word_size;
      const std::byte* weights = p.weights + column * word_size;
      WideSums<Isa> sums;
      sums.start(p, column);
      for (int64_t tap = 0; tap < p.runs;) {
        const int64_t end = p.runs - tap < words_per_stretch ? p.runs : tap + words_per_stretch;
        Ints stretch{};
        for (; tap < end; ++tap) {
          stretch = Isa::Int16Sums::multiply_add(stretch, load<Ints>(input + p.run_offsets[tap]),
                                                 load<Ints>(weights + tap * tap_bytes));
        }
        sums.add(stretch);
      }
      sums.finish(p, row, column);
    }
  }
}

}  // namespace edgewise::kernels::simd
