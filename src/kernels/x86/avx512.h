#pragma once

// GCC 12 warns of its own intrinsics' undefined operands.
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif

#include <immintrin.h>

#include "kernels/simd/instantiate.h"

namespace edgewise::kernels {
namespace {  // Each file that includes this is built with other flags, and needs its own copy.

struct Avx512 {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = int32_t __attribute__((vector_size(64)));
  using Shorts = int16_t __attribute__((vector_size(64)));
  using Bytes = uint8_t __attribute__((vector_size(64)));

  static constexpr int64_t lanes = 16;
  static constexpr int tile_vectors = 4;
  static constexpr int tile_sums = 24;
  static constexpr bool prefetches = true;

  static Bytes load_first(const void* from, int64_t bytes) {
    return Bytes(_mm512_maskz_loadu_epi8((uint64_t{1} << bytes) - 1, from));
  }
  static void store_first(Bytes part, void* to, int64_t bytes) {
    _mm512_mask_storeu_epi8(to, (uint64_t{1} << bytes) - 1, __m512i(part));
  }

  static Ints widen(const void* from) {
    return Ints(_mm512_cvtepu8_epi32(simd::load<__m128i>(from)));
  }
  static __m128i pick(const void* bytes, const void* indices) {
    return _mm_shuffle_epi8(simd::load<__m128i>(bytes), simd::load<__m128i>(indices));
  }
  static Ints widen_halves(const void* from) {
    return Ints(_mm512_cvtepu16_epi32(simd::load<__m256i>(from)));
  }
  static Shorts to_shorts(const void* from) {
    return Shorts(_mm512_cvtepu8_epi16(simd::load<__m256i>(from)));
  }
  static Shorts signed_to_shorts(const void* from) {
    return Shorts(_mm512_cvtepi8_epi16(simd::load<__m256i>(from)));
  }
  static Bytes to_halves(Floats first, Floats second, int32_t zero) {
    const auto rounded = [&](Floats steps) {
      return __m512i(Ints(_mm512_cvtps_epi32(_mm512_min_ps(_mm512_set1_ps(65536), steps))) + zero);
    };
    const Ints order{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
    return Bytes(_mm512_permutexvar_epi32(__m512i(order),
                                          _mm512_packus_epi32(rounded(first), rounded(second))));
  }

  /// A conversion gives the lowest integer for NaN, as it should, but also for what is too large.
  static Bytes to_levels(const Floats (&steps)[4], int32_t zero) {
    const auto rounded = [&](int i) {
      return _mm512_cvtps_epi32(_mm512_min_ps(_mm512_set1_ps(256), steps[i]));
    };
    const auto pair = [&](int i) {
      return _mm512_adds_epi16(_mm512_packs_epi32(rounded(i), rounded(i + 1)),
                               _mm512_set1_epi16(static_cast<int16_t>(zero)));
    };
    const Ints order{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
    return Bytes(_mm512_permutexvar_epi32(__m512i(order), _mm512_packus_epi16(pair(0), pair(2))));
  }

  /// Looks up the table as 128 words, because byte permutes need VBMI.
  struct Table {
    using Words = uint16_t __attribute__((vector_size(64)));
    __m512i quarters[4];

    Table() = default;
    explicit Table(const uint8_t* entries) { __builtin_memcpy(quarters, entries, sizeof quarters); }

    Words lookup_words(Words x) const {
      const auto index = __m512i(x >> 1);
      const auto low = Words(_mm512_permutex2var_epi16(quarters[0], index, quarters[1]));
      const auto high = Words(_mm512_permutex2var_epi16(quarters[2], index, quarters[3]));
      const Words pair = x < 128 ? low : high;
      return pair >> ((x & 1) << 3) & 255;
    }

    Bytes lookup(Bytes x) const {
      return Bytes(lookup_words(Words(x) & 255) | lookup_words(Words(x) >> 8) << 8);
    }
  };

  struct FloatSums {
    using Vector = Floats;
    static constexpr Operands operands = Operands::floats;
    static constexpr float cost = 1;
    static Floats multiply_add(Floats sum, Floats x, Floats w) {
      return _mm512_fmadd_ps(x, w, sum);
    }
  };
};

}  // namespace
}  // namespace edgewise::kernels
