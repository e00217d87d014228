#include <immintrin.h>

#include "kernels/simd/instantiate.h"

namespace edgewise::kernels {
namespace {

struct Avx2 {
  using Floats = float __attribute__((vector_size(32)));
  using Ints = int32_t __attribute__((vector_size(32)));
  using Bytes = uint8_t __attribute__((vector_size(32)));
  using Halves = uint16_t __attribute__((vector_size(16)));

  static constexpr int64_t lanes = 8;
  static constexpr int tile_rows = 6;
  static constexpr int tile_vectors = 2;

  static Ints widen(const void* from) { return Ints(_mm256_cvtepu8_epi32(_mm_loadu_si64(from))); }
  static void narrow(Ints levels, void* to) {
    const __m128i words = _mm_packs_epi32(_mm256_castsi256_si128(__m256i(levels)),
                                          _mm256_extracti128_si256(__m256i(levels), 1));
    _mm_storeu_si64(to, _mm_packus_epi16(words, words));
  }

  /// vpshufb looks up 16 entries, and gives zero where the index is negative. Lowering the index by
  /// 16 for each row therefore selects all rows up to the right one, so each row is stored as its
  /// difference from the one before. The two halves of the table are searched apart.
  struct Table {
    static constexpr int rows_per_half = 8;
    __m256i differences[2 * rows_per_half]{};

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
    static Floats multiply_add(Floats sum, Floats x, Floats w) {
      return _mm256_fmadd_ps(x, w, sum);
    }
  };

  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return sum + Ints(_mm256_madd_epi16(__m256i(x), __m256i(w)));
    }
  };

  // vpmaddubsw takes the bytes as they are, but saturates unless the weights are pair-safe.
  using Int8Sums = Int16Sums;
  struct PairSafe;
};

struct Avx2::PairSafe : Avx2 {
  static constexpr int tile_rows = 5;  // The vector of ones takes a register.

  struct Int8Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      const __m256i pairs = _mm256_maddubs_epi16(__m256i(x), __m256i(w));
      return sum + Ints(_mm256_madd_epi16(pairs, _mm256_set1_epi16(1)));
    }
  };
};

}  // namespace

constinit const KernelSet avx2_kernels = simd::instantiate<Avx2>("avx2");

}  // namespace edgewise::kernels
