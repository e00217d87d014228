#pragma once

#include "kernels/simd/product.h"

// Products of 16-bit inputs, whose sums outgrow an int32. Short stretches are summed as usual, and
// then added to a sum in two parts.

namespace edgewise::kernels::simd {

/// 256 products of an int16 and nine bits fit an int32.
inline constexpr int64_t words_per_stretch = 128;

template <class Isa>
struct WideSum {
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;

  Ints high;
  Ints low;  ///< Below 65536 after an addition.

  void add(Ints stretch) {
    low += stretch & UINT16_MAX;
    high += (stretch >> 16) + (low >> 16);
    low &= UINT16_MAX;
  }

  /// Both parts are exact as floats, so their sum is rounded once.
  Floats total() const {
    return __builtin_convertvector(high, Floats) * 65536.0F + __builtin_convertvector(low, Floats);
  }
};

/// Calls `visit(stretch, first_word)` for parts of the filters whose sums fit an int32.
template <class Visit>
[[gnu::always_inline]] inline void for_each_stretch(const Filters& f, int64_t word_row_bytes,
                                                    const std::byte* zeros, Visit visit) {
  const int64_t together =
      f.words_per_run < words_per_stretch ? words_per_stretch / f.words_per_run : 1;
  Filters part = f;
  part.initial = zeros;
  for (int64_t run = 0; run < f.runs; run += together) {
    part.run_offsets = f.run_offsets + run;
    part.runs = f.runs - run < together ? f.runs - run : together;
    for (int64_t word = 0; word < f.words_per_run; word += words_per_stretch) {
      const int64_t left = f.words_per_run - word;
      part.words_per_run = left < words_per_stretch ? left : words_per_stretch;
      part.weights = f.weights + (run * f.words_per_run + word) * word_row_bytes;
      visit(part, word);
    }
  }
}

template <class Isa, int Vectors, bool Depthwise>
void wide_block(const Product& p) {
  using Ints = typename Isa::Ints;
  using Sums = typename Isa::Int16Sums;
  constexpr int most = tile_rows<Isa, Sums, Vectors>;
  const Filters& f = p.filters;
  const Ints zeros[Vectors]{};
  using Floats = typename Isa::Floats;
  sum_and_finish<Isa, Floats, most, Vectors>(p, [&](auto rows, int count, Floats* totals) {
    WideSum<Isa> sums[most * Vectors];
    for (int i = 0; i < count * Vectors; ++i) {
      sums[i] = {load<Ints>(f.initial_high + i % Vectors * sizeof(Ints)),
                 load<Ints>(f.initial + i % Vectors * sizeof(Ints))};
    }
    const auto add = [&](const Filters& part, int64_t word) {
      const std::byte* starts[most];
      for (int r = 0; r < most; ++r) starts[r] = rows[r] + word * word_size;
      Ints stretch[most * Vectors];
      if constexpr (Depthwise) {
        Tile<Isa, Sums, most, Vectors>::depthwise(part, starts, stretch);
      } else {
        sum_tile<Isa, Sums, Vectors>(part, starts, count, {}, stretch);
      }
      for (int i = 0; i < count * Vectors; ++i) sums[i].add(stretch[i]);
    };
    for_each_stretch(f, sizeof zeros, reinterpret_cast<const std::byte*>(zeros), add);
    for (int i = 0; i < count * Vectors; ++i) totals[i] = sums[i].total();
  });
}

template <class Isa, class Sums, int Vectors>
void split_block(const Product& p) {
  using Ints = typename Isa::Ints;
  using Floats = typename Isa::Floats;
  constexpr int most = tile_rows<Isa, Sums, Vectors>;
  const Ints zeros[Vectors]{};
  Filters f = p.filters;
  f.initial = reinterpret_cast<const std::byte*>(zeros);
  const int32_t* terms = p.row_terms;
  sum_and_finish<Isa, Floats, most, Vectors>(p, [&](auto rows, int count, Floats* totals) {
    Ints planes[2][most * Vectors];
    for (int plane = 0; plane < 2; ++plane) {
      const std::byte* starts[most];
      for (int r = 0; r < most; ++r) starts[r] = rows[r] + plane * p.low_plane;
      sum_tile<Isa, Sums, Vectors>(f, starts, count, {}, planes[plane]);
    }
    for (int r = 0; r < count; ++r, terms += terms != nullptr ? 2 : 0) {
      unrolled<Vectors>([&](int v) {
        const Ints high = planes[0][r * Vectors + v] + (terms != nullptr ? terms[0] : 0);
        WideSum<Isa> sum{
            load<Ints>(p.filters.initial_high + v * sizeof(Ints)) + (high >> 8),
            load<Ints>(p.filters.initial + v * sizeof(Ints)) + ((high & UINT8_MAX) << 8)};
        sum.add(planes[1][r * Vectors + v] + (terms != nullptr ? terms[1] : 0));
        totals[r * Vectors + v] = sum.total();
      });
    }
  });
}

template <class Isa, class Sums>
void split_product(const Product& p) {
  with_vectors<Isa>(p.filters.columns, [&](auto width) { split_block<Isa, Sums, width>(p); });
}

template <class Isa, bool Depthwise>
void wide_product(const Product& p) {
  with_vectors<Isa>(p.filters.columns, [&](auto width) { wide_block<Isa, width, Depthwise>(p); });
}

}  // namespace edgewise::kernels::simd
