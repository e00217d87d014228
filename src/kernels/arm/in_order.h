#pragma once

#include "kernels/arm/neon.h"

namespace edgewise::kernels {
namespace {

/// The loop of byte products for a Cortex-A55, which issues in order. A load of 128 bits would hold
/// up the products for two cycles. One of 64 bits, or an insertion, goes beside a product. So each
/// vector is fetched in three steps, well ahead, and `volatile` keeps the compiler to this order.
class InOrderTile {
 public:
  using Ints = Neon::Ints;
  static constexpr int side = 4;

  [[gnu::noinline, gnu::flatten]] static void sum(const Filters& f, const std::byte* const* rows,
                                                  Ints* result) {
    asm volatile("" ::: "memory");  // The loads below do not tell what they read.
    InOrderTile tile(f, rows);
    const int64_t run_bytes = f.words_per_run * word_size;
    const int64_t* const end = f.run_offsets + f.runs;
    for (const int64_t* run = f.run_offsets; run != end; ++run) {
      // The last turn of a run fetches from the next one, if there is any.
      const int64_t after = run[run + 1 != end ? 1 : 0];
      const int64_t stop = *run + run_bytes;
      int64_t next = *run;
      do {
        next += sizeof(Ints);
        tile.add_words(next != stop ? next : after);
      } while (next != stop);
    }
    simd::unrolled<side * side>([&](auto i) { result[i] = tile.sums_[i / side][i % side]; });
  }

 private:
  static constexpr int ahead = 3;  ///< Vectors of weights.
  static_assert(ahead * sizeof(Ints) <= Filters::slack);

  /// A vector on its way.
  struct Halves {
    Ints vector;
    uint64_t upper;

    void join() { asm volatile("ins %0.d[1], %1" : "+w"(vector) : "r"(upper)); }
  };

  InOrderTile(const Filters& f, const std::byte* const* rows) : weights_(f.weights) {
    simd::unrolled<side>([&](auto r) {
      rows_[r] = rows[r];
      words_[r] = simd::load<Ints>(rows[r] + *f.run_offsets) ^ signs_;
      simd::unrolled<side>(
          [&](auto v) { sums_[r][v] = simd::load<Ints>(f.initial + v * sizeof(Ints)); });
    });
    simd::unrolled<ahead>([&](auto i) {
      const std::byte* own = weights_ + i * sizeof(Ints);
      ring_[i] = {simd::load<Ints>(own), simd::load<uint64_t>(own + 8)};
    });
  }

  /// Multiplies four words of each row, and fetches those at `next`.
  void add_words(int64_t next) {
    Halves coming[side];
    simd::unrolled<side * side>([&](auto turn) {
      constexpr int offset = (turn + ahead) * sizeof(Ints);
      Halves& far = ring_[(turn + ahead) % side];
      Halves& row = coming[turn % side];
      ring_[(turn + 1) % side].join();
      multiply<turn, 0>(coming);
      asm volatile("ldr %0, [%1, %2]" : "=r"(far.upper) : "r"(weights_), "i"(offset + 8));
      multiply<turn, 1>(coming);
      asm volatile("ldr %d0, [%1, %2]" : "=w"(far.vector) : "r"(weights_), "i"(offset));
      multiply<turn, 2>(coming);
      const std::byte* start = rows_[turn % side];
      if constexpr (turn < side) {
        asm volatile("ldr %d0, [%1, %2]" : "=w"(row.vector) : "r"(start), "r"(next));
      } else if constexpr (turn < 2 * side) {
        asm volatile("ldr %0, [%1, %2]" : "=r"(row.upper) : "r"(start), "r"(next + 8));
      } else if constexpr (turn < 3 * side) {
        row.join();
      }
      multiply<turn, 3>(coming);
    });
    weights_ += sizeof sums_;
  }

  template <int Turn, int Row>
  void multiply(const Halves* coming) {
    asm volatile("sdot %0.4s, %1.16b, %2.4b[%3]"
                 : "+w"(sums_[Row][Turn % side])
                 : "w"(ring_[Turn % side].vector), "w"(words_[Row]), "i"(Turn / side));
    if constexpr (Turn + 1 == side * side) {
      asm volatile("eor %0.16b, %1.16b, %2.16b"
                   : "=w"(words_[Row])
                   : "w"(coming[Row].vector), "w"(signs_));
    }
  }

  Ints sums_[side][side];
  Ints words_[side];
  Halves ring_[side]{};
  Ints signs_ = Ints(Neon::Bytes{} + 128);
  const std::byte* rows_[side];
  const std::byte* weights_;
};

}  // namespace
}  // namespace edgewise::kernels
