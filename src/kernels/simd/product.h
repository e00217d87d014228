#pragma once

#include "kernels/simd/finisher.h"

// A struct `Sums` says how an instruction set multiplies one kind of operands:
//
//   Vector, operands, cost   see ProductKernel
//   multiply_add             of a vector of sums, one of input words and one of weights
//
// And where they apply:
//
//   multiply_add_lane<L>     the same with word L of the input in every lane
//   centre, centred          what must be taken off each input byte, and a function that does so
//   takes_lowest             see ProductKernel
//   add_whole_tile           its own inner loop, for the tiles for which it returns true
//   tile_sums                if it needs more registers beside the sums than the others do

namespace edgewise::kernels::simd {

/// For an instruction set that has no exact product of bytes. The weights take half the memory.
template <class Isa>
struct WideningSums : Isa::Int16Sums {
  static constexpr Operands operands = Operands::int16_by_int8_pairs;
};

template <class Isa, class Sums>
struct Operand {
  using Vector = typename Sums::Vector;
  static constexpr bool widens = Sums::operands == Operands::int16_by_int8_pairs;
  static constexpr int64_t weight_bytes = sizeof(Vector) / (widens ? 2 : 1);

  static Vector weights(const std::byte* from) {
    if constexpr (widens) {
      return __builtin_bit_cast(Vector, Isa::signed_to_shorts(from));
    } else {
      return load<Vector>(from);
    }
  }
  static Vector words(const std::byte* from) { return centred(load<Vector>(from)); }
  static Vector repeated_word(const std::byte* from) {
    return centred(__builtin_bit_cast(Vector, typename Isa::Ints{} + load<int32_t>(from)));
  }
  static Vector centred(Vector x) {
    if constexpr (requires { Sums::centre; }) x = Sums::centred(x);
    return x;
  }
};

inline constexpr int64_t cache_line = 64;

template <class Isa, class Sums>
consteval int tile_sums() {
  if constexpr (requires { Sums::tile_sums; }) return Sums::tile_sums;
  return Isa::tile_sums;
}

/// Each row needs an address register too.
template <class Isa, class Sums, int Vectors>
inline constexpr int tile_rows = tile_sums<Isa, Sums>() / Vectors < 8
                                     ? tile_sums<Isa, Sums>() / Vectors
                                     : 8;

/// Walks through the next block's weights while this block's tiles are summed.
struct Lookahead {
  uintptr_t address = 0;
  uintptr_t step = 0;  ///< For each word.
};

/// A block of sums that stays in registers.
template <class Isa, class Sums, int Rows, int Vectors>
class Tile {
 public:
  using Vector = typename Sums::Vector;

  /// The inner loop. Out of line and away from the stores, or the compiler would spill the sums.
  [[gnu::noinline, gnu::flatten]] static void dense(const Filters& f, const std::byte* const* rows,
                                                    Lookahead ahead, Vector* result) {
    Tile tile(f, rows);
    const int64_t* run = f.run_offsets;
    do {
      int64_t offset = *run;
      const int64_t end = offset + f.words_per_run * word_size;
      if constexpr (requires(Vector x) { Sums::template multiply_add_lane<0>(x, x, x); }) {
        for (; offset + vector_bytes <= end; offset += vector_bytes) tile.add_words(offset);
        if (offset == end) continue;
      }
      do {
        tile.add_word(offset);
        if constexpr (Isa::prefetches && Vectors > 2) {
          // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point past the weights.
          __builtin_prefetch(reinterpret_cast<const void*>(ahead.address += ahead.step), 0, 2);
        }
      } while ((offset += word_size) != end);
    } while (++run != f.run_offsets + f.runs);
    tile.save(result);
  }

  [[gnu::noinline, gnu::flatten]] static void depthwise(const Filters& f,
                                                        const std::byte* const* rows,
                                                        Vector* result) {
    Tile tile(f, rows);
    const int64_t* run = f.run_offsets;
    do {
      tile.add([&](int r, int v, Vector sum, Vector w) {
        return Sums::multiply_add(sum, Load::words(tile.rows_[r] + *run + v * vector_bytes), w);
      });
    } while (++run != f.run_offsets + f.runs);
    tile.save(result);
  }

 private:
  using Load = Operand<Isa, Sums>;
  static constexpr int64_t vector_bytes = sizeof(Vector);

  Tile(const Filters& f, const std::byte* const* rows) : weights_(f.weights) {
    unrolled<Rows>([&](auto r) {
      rows_[r] = rows[r];
      unrolled<Vectors>([&](auto v) { sums_[r][v] = load<Vector>(f.initial + v * vector_bytes); });
    });
  }

  /// Takes the next weights, and sets each sum to `update(row, vector, sum, weights)`.
  template <class Update>
  void add(Update update) {
    Vector w[Vectors];
    unrolled<Vectors>([&](auto v) { w[v] = Load::weights(weights_ + v * Load::weight_bytes); });
    weights_ += Vectors * Load::weight_bytes;
    unrolled<Rows>([&](auto r) {
      unrolled<Vectors>([&](auto v) { sums_[r][v] = update(r, v, sums_[r][v], w[v]); });
    });
  }

  void add_word(int64_t offset) {
    add([&](int r, int, Vector sum, Vector w) {
      return Sums::multiply_add(sum, Load::repeated_word(rows_[r] + offset), w);
    });
  }

  void add_words(int64_t offset) {
    Vector x[Rows];
    unrolled<Rows>([&](auto r) { x[r] = Load::words(rows_[r] + offset); });
    unrolled<Isa::lanes>([&](auto lane) {
      add([&](int r, int, Vector sum, Vector w) {
        return Sums::template multiply_add_lane<decltype(lane)::value>(sum, x[r], w);
      });
    });
  }

  void save(Vector* result) const {
    unrolled<Rows>(
        [&](auto r) { unrolled<Vectors>([&](auto v) { result[r * Vectors + v] = sums_[r][v]; }); });
  }

  Vector sums_[Rows][Vectors];
  const std::byte* rows_[Rows];
  const std::byte* weights_;
};

/// Calls `visit(first, count, rows)` for tiles of up to `Most` pixels, where `rows` are `Most`
/// addresses of which the first are theirs. No tile is much shorter than the others, because a
/// short one uses the registers poorly.
template <int Most, class Visit>
[[gnu::always_inline]] inline void for_each_tile(const Pixels pixels, Visit visit) {
  int64_t line = 0;
  int64_t column = 0;
  for (int64_t first = 0; first < pixels.count;) {
    const int64_t left = pixels.count - first;
    const auto count = static_cast<int>(left >= 2 * Most ? Most : left > Most ? left / 2 : left);
    const std::byte* rows[Most];
    if (count == Most && column + Most <= pixels.width) [[likely]] {
      const std::byte* start = pixels.first + line + column * pixels.step;
      unrolled<Most>([&](int r) { rows[r] = start + r * pixels.step; });
      column += Most;
    } else {
      for (int r = 0; r < count; ++r, ++column) {
        if (column == pixels.width) {
          line += pixels.line_step;
          column = 0;
        }
        rows[r] = pixels.first + line + column * pixels.step;
      }
      for (int r = count; r < Most; ++r) rows[r] = rows[0];
    }
    visit(first, count, rows);
    first += count;
  }
}

/// Has `sum(rows, count, result)` make the sums of each tile, and finishes several tiles at once.
template <class Isa, class Vector, int Most, int Vectors, class Sum>
[[gnu::always_inline]] inline void sum_and_finish(const Product& p, Sum sum) {
  Finisher<Isa, Vectors> finish(p.store, p.filters.columns);
  Vector sums[RowList::most * Vectors];
  int waiting = 0;
  for_each_tile<Most>(p.rows, [&](int64_t first, int count, const std::byte* const* rows) {
    Vector* own = sums + waiting * Vectors;
    // Stores of floats would wait for their lines, with no products under way beside them.
    for (int r = 0; !p.store.output.encoding.quantized && r < count; ++r) {
      const std::byte* row = p.store.output.data + (first + r) * p.store.output_pitch;
      unrolled<ceil_div(Vectors * sizeof(Vector), cache_line)>([&](int line) {
        __builtin_prefetch(row + Vectors * sizeof(Vector) - 1 - line * cache_line, 1);
      });
    }
    sum(rows, count, own);
    if constexpr (std::is_same_v<Vector, typename Isa::Ints>) {
      for (int r = 0; p.row_terms != nullptr && r < count; ++r) {
        unrolled<Vectors>([&](int v) { own[r * Vectors + v] += p.row_terms[first + r]; });
      }
    }
    waiting += count;
    if (waiting + Most <= RowList::most && first + count < p.rows.count) return;
    finish(sums, {first + count - waiting, waiting});
    waiting = 0;
  });
}

/// Calls `body` with the vectors that `columns` take, as a constant.
template <class Isa, class Body>
[[gnu::always_inline]] inline void with_vectors(int64_t columns, Body body) {
  with_constant<Isa::tile_vectors>(ceil_div(columns, Isa::lanes), body);
}

template <class Isa, class Sums, int Vectors>
[[gnu::always_inline]] inline void sum_tile(const Filters& f, const std::byte* const* rows,
                                            int count, Lookahead ahead,
                                            typename Sums::Vector* result) {
  if constexpr (requires { Sums::add_whole_tile; }) {
    if (Sums::add_whole_tile(f, rows, count, Vectors, result)) return;
  }
  with_constant<tile_rows<Isa, Sums, Vectors>>(
      count, [&](auto height) { Tile<Isa, Sums, height, Vectors>::dense(f, rows, ahead, result); });
}

template <class Isa, class Sums>
void dense(const Product& p) {
  with_vectors<Isa>(p.filters.columns, [&](auto width) {
    constexpr int vectors = width;
    constexpr int most = tile_rows<Isa, Sums, vectors>;
    const Filters& f = p.filters;
    const int64_t words = f.runs * f.words_per_run;
    Lookahead ahead{
        reinterpret_cast<uintptr_t>(f.weights + words * vectors * Operand<Isa, Sums>::weight_bytes),
        static_cast<uintptr_t>(ceil_div(f.upcoming_bytes, words * ceil_div(p.rows.count, most)))};
    if (ahead.step > cache_line) ahead.step = cache_line;
    using Vector = typename Sums::Vector;
    sum_and_finish<Isa, Vector, most, vectors>(p, [&](auto rows, int count, Vector* result) {
      sum_tile<Isa, Sums, vectors>(f, rows, count, ahead, result);
      ahead.address += words * ahead.step;
    });
  });
}

template <class Isa, class Sums>
void depthwise(const Product& p) {
  with_vectors<Isa>(p.filters.columns, [&](auto width) {
    constexpr int vectors = width;
    constexpr int most = tile_rows<Isa, Sums, vectors>;
    using Vector = typename Sums::Vector;
    sum_and_finish<Isa, Vector, most, vectors>(p, [&](auto rows, int, Vector* result) {
      Tile<Isa, Sums, most, vectors>::depthwise(p.filters, rows, result);
    });
  });
}

template <class Isa, class Sums>
[[gnu::flatten]] int64_t exercise(int64_t rounds) {
  using Vector = typename Sums::Vector;
  constexpr int chains = tile_sums<Isa, Sums>();
  volatile Vector unknown{};  // So that the compiler can neither predict nor drop the sums.
  const Vector w = unknown;
  Vector sums[chains];
  unrolled<chains>([&](auto i) { sums[i] = unknown; });
  for (int64_t round = 0; round < rounds; ++round) {
    unrolled<chains>([&](auto i) { sums[i] = Sums::multiply_add(sums[i], sums[i], w); });
  }
  unrolled<chains>([&](auto i) { unknown = sums[i]; });
  return rounds * chains * Isa::lanes * operands_per_word(Sums::operands);
}

}  // namespace edgewise::kernels::simd
