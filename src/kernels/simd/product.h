#pragma once

#include "base/integers.h"
#include "kernels/simd/vectors.h"

namespace edgewise::kernels::simd {

/// Writes one vector of finished sums to the row that `y` points at.
template <class Isa, class Sums>
[[gnu::always_inline]] inline void store_sums(typename Sums::Vector sums, const float* multipliers,
                                              const Destination& y, int64_t column, int64_t count) {
  using Floats = typename Isa::Floats;
  if constexpr (Sums::operands == Operands::floats) {
    store(sums, y.data + column * word_size, count * word_size);
  } else {
    const Floats steps = __builtin_convertvector(sums, Floats) * load<Floats>(multipliers + column);
    store_steps<Isa>(steps, y, column, count);
  }
}

template <class Isa, class Sums>
[[gnu::always_inline]] inline typename Sums::Vector broadcast_word(const std::byte* word) {
  return __builtin_bit_cast(typename Sums::Vector, typename Isa::Ints{} + load<int32_t>(word));
}

/// The inner loop. Kept out of line and away from the stores, so that the sums stay in registers.
template <class Isa, class Sums, int Vectors>
[[gnu::noinline]] void sum_tile(const Product& p, const std::byte* const* rows,
                                typename Sums::Vector (&result)[Isa::tile_rows][Vectors]) {
  using Vector = typename Sums::Vector;
  Vector sums[Isa::tile_rows][Vectors];
#pragma GCC unroll 16
  for (auto& row : sums) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) row[v] = load<Vector>(p.initial + v * sizeof(Vector));
  }
  const std::byte* weights = p.weights;
  const int64_t* run = p.run_offsets;
  do {
    int64_t offset = *run;
    const int64_t end = offset + p.words_per_run * word_size;
    do {
      Vector w[Vectors];
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) w[v] = load<Vector>(weights + v * sizeof(Vector));
#pragma GCC unroll 16
      for (int r = 0; r < Isa::tile_rows; ++r) {
        const Vector x = broadcast_word<Isa, Sums>(rows[r] + offset);
#pragma GCC unroll 4
        for (int v = 0; v < Vectors; ++v) sums[r][v] = Sums::multiply_add(sums[r][v], x, w[v]);
      }
      weights += sizeof w;
      offset += word_size;
    } while (offset != end);
  } while (++run != p.run_offsets + p.runs);
#pragma GCC unroll 16
  for (int r = 0; r < Isa::tile_rows; ++r) {
#pragma GCC unroll 4
    for (int v = 0; v < Vectors; ++v) result[r][v] = sums[r][v];
  }
}

template <class Isa, class Sums, int Vectors = Isa::tile_vectors>
void dense(const Product& product) {
  const Product p = product;  // A local copy cannot alias the output.
  if constexpr (Vectors > 1) {
    if (p.columns <= (Vectors - 1) * Isa::lanes) return dense<Isa, Sums, Vectors - 1>(product);
  }
  Destination y = p.output;
  for (int64_t first = 0; first < p.rows; first += Isa::tile_rows) {
    const int64_t count = p.rows - first < Isa::tile_rows ? p.rows - first : Isa::tile_rows;
    const std::byte* rows[Isa::tile_rows];  // A partial tile repeats its first row.
    for (int r = 0; r < Isa::tile_rows; ++r) {
      rows[r] = p.input + p.row_offsets[r < count ? first + r : first];
    }
    typename Sums::Vector sums[Isa::tile_rows][Vectors];
    sum_tile<Isa, Sums, Vectors>(product, rows, sums);
    for (int r = 0; r < count; ++r, y.data += p.output_row_bytes) {
#pragma GCC unroll 4
      for (int v = 0; v < Vectors; ++v) {
        const int64_t column = v * Isa::lanes;
        store_sums<Isa, Sums>(sums[r][v], p.multipliers, y, column,
                              v + 1 < Vectors ? Isa::lanes : p.columns - column);
      }
    }
  }
}

template <class Isa, class Sums>
void depthwise(const Product& product) {
  using Vector = typename Sums::Vector;
  constexpr int together = 4;  // Pixels that share each weight load and hide each other's latency.
  const Product p = product;
  const int64_t tap_bytes = round_up(p.columns, Isa::lanes) * word_size;
  for (int64_t first = 0; first < p.rows; first += together) {
    const std::byte* rows[together];
    for (int r = 0; r < together; ++r) {
      rows[r] = p.input + p.row_offsets[first + r < p.rows ? first + r : first];
    }
    for (int64_t column = 0; column < p.columns; column += Isa::lanes) {
      const int64_t at = column * word_size;
      Vector sums[together];
      for (Vector& sum : sums) sum = load<Vector>(p.initial + at);
      for (int64_t tap = 0; tap < p.runs; ++tap) {
        const auto w = load<Vector>(p.weights + tap * tap_bytes + at);
#pragma GCC unroll 4
        for (int r = 0; r < together; ++r) {
          sums[r] = Sums::multiply_add(sums[r], load<Vector>(rows[r] + p.run_offsets[tap] + at), w);
        }
      }
#pragma GCC unroll 4
      for (int r = 0; r < together; ++r) {
        if (first + r >= p.rows) break;
        const Destination y{p.output.data + (first + r) * p.output_row_bytes, p.output.encoding};
        store_sums<Isa, Sums>(sums[r], p.multipliers, y, column, p.columns - column);
      }
    }
  }
}

}  // namespace edgewise::kernels::simd
