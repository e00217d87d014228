#pragma once

#include <immintrin.h>

#include "kernels/simd/instantiate.h"

namespace edgewise::kernels {
namespace {  // Each file that includes this is built with other flags, and needs its own copy.

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = int32_t __attribute__((vector_size(32)));
  using Shorts = int16_t __attribute__((vector_size(32)));
  using Bytes = uint8_t __attribute__((vector_size(32)));

  static constexpr int64_t lanes = 8;
  static constexpr int tile_vectors = 2;
  static constexpr int tile_sums = 12;
  static constexpr bool prefetches = false;

  static Bytes load_first(const void* from, int64_t bytes) {
    if (bytes == 16) return Bytes(_mm256_zextsi128_si256(simd::load<__m128i>(from)));
    if (bytes % word_size == 0) {
      const Ints wanted = Ints{0, 4, 8, 12, 16, 20, 24, 28} < static_cast<int32_t>(bytes);
      return Bytes(_mm256_maskload_epi32(static_cast<const int*>(from), __m256i(wanted)));
    }
    return simd::ThroughMemory<Bytes>::load_first(from, bytes);
  }
  static void store_first(Bytes part, void* to, int64_t bytes) {
    simd::ThroughMemory<Bytes>::store_first(part, to, bytes);
  }

  static Ints widen(const void* from) { return Ints(_mm256_cvtepu8_epi32(_mm_loadu_si64(from))); }
  static __m128i pick(const void* bytes, const void* indices) {
    return _mm_shuffle_epi8(simd::load<__m128i>(bytes), simd::load<__m128i>(indices));
  }
  /// Broadcasts cost no more than loads. They put two layers into both halves, for one shuffle.
  template <int Layers, int Room>
  static Ints stacked(const std::byte* from, int64_t step) {
    if constexpr (Layers == 1) return widen(from);
    if constexpr (Room == 2 && Layers == 2) {
      return Ints(_mm256_cvtepu8_epi16(
          _mm_unpacklo_epi8(_mm_loadu_si64(from), _mm_loadu_si64(from + step))));
    }
    const auto layer = [&](int i) {
      return _mm256_set1_epi64x(simd::load<int64_t>(from + i * step));
    };
    Ints words{};
    simd::unrolled<(Layers + 1) / 2>([&](auto pair) {
      constexpr int first = 2 * pair;
      constexpr bool has_second = first + 1 < Layers;
      constexpr auto source = [](int byte) {
        if (byte % 4 == first * Room) return byte / 4;
        return has_second && byte % 4 == (first + 1) * Room ? 8 + byte / 4 : 0x80;
      };
      const auto indices = [&]<int... I>(std::integer_sequence<int, I...>) {
        return Bytes{static_cast<uint8_t>(source(I))...};
      }
      (std::make_integer_sequence<int, sizeof(Bytes)>{});
      const __m256i both = has_second
                               ? _mm256_blend_epi32(layer(first), layer(first + 1), 0b11001100)
                               : layer(first);
      words |= Ints(_mm256_shuffle_epi8(both, __m256i(indices)));
    });
    return words;
  }
  static Ints widen_halves(const void* from) {
    return Ints(_mm256_cvtepu16_epi32(simd::load<__m128i>(from)));
  }
  static Shorts to_shorts(const void* from) {
    return Shorts(_mm256_cvtepu8_epi16(simd::load<__m128i>(from)));
  }
  static Shorts signed_to_shorts(const void* from) {
    return Shorts(_mm256_cvtepi8_epi16(simd::load<__m128i>(from)));
  }
  static Bytes to_halves(Floats first, Floats second, int32_t zero) {
    const auto rounded = [&](Floats steps) {
      return __m256i(Ints(_mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(65536), steps))) + zero);
    };
    return Bytes(
        _mm256_permute4x64_epi64(_mm256_packus_epi32(rounded(first), rounded(second)), 0b11011000));
  }

  /// A conversion gives the lowest integer for NaN, as it should, but also for what is too large.
  static Bytes to_levels(const Floats (&steps)[4], int32_t zero) {
    const auto rounded = [&](int i) {
      return _mm256_cvtps_epi32(_mm256_min_ps(_mm256_set1_ps(256), steps[i]));
    };
    const auto pair = [&](int i) {
      return _mm256_adds_epi16(_mm256_packs_epi32(rounded(i), rounded(i + 1)),
                               _mm256_set1_epi16(static_cast<int16_t>(zero)));
    };
    return Bytes(_mm256_permutevar8x32_epi32(_mm256_packus_epi16(pair(0), pair(2)),
                                             __m256i(Ints{0, 4, 1, 5, 2, 6, 3, 7})));
  }

  /// vpshufb looks up 16 entries, and gives zero where the index is negative. Lowering the index by
  /// 16 for each row therefore selects all rows up to the right one, so each row is stored as its
  /// difference from the one before. The two halves of the table are searched apart.
  struct Table {
    static constexpr int rows_per_half = 8;
    __m256i differences[2 * rows_per_half];

    Table() = default;
    explicit Table(const uint8_t* entries) {
      const auto row = [&](int64_t index) {
        return _mm256_broadcastsi128_si256(simd::load<__m128i>(entries + 16 * index));
      };
      for (int i = 0; i < 2 * rows_per_half; ++i) {
        differences[i] = i % rows_per_half == 0 ? row(i) : row(i) ^ row(i - 1);
      }
    }

    Bytes lookup(Bytes x) const {
      Bytes index = x & 127;
      __m256i low = _mm256_setzero_si256();
      __m256i high = low;
#pragma GCC unroll 8
      for (int i = 0; i < rows_per_half; ++i, index -= 16) {
        low ^= _mm256_shuffle_epi8(differences[i], __m256i(index));
        high ^= _mm256_shuffle_epi8(differences[rows_per_half + i], __m256i(index));
      }
      return Bytes(_mm256_blendv_epi8(low, high, __m256i(x)));
    }
  };

  struct FloatSums {
    using Vector = Floats;
    static constexpr Operands operands = Operands::floats;
    static constexpr float cost = 1;
    static Floats multiply_add(Floats sum, Floats x, Floats w) {
      return _mm256_fmadd_ps(x, w, sum);
    }
  };
};

}  // namespace
}  // namespace edgewise::kernels
