#include <immintrin.h>

#include "kernels/simd/instantiate.h"

namespace edgewise::kernels {
namespace {

struct Avx512Vnni {
  using Floats = float __attribute__((vector_size(64)));
  using Ints = int32_t __attribute__((vector_size(64)));
  using Bytes = uint8_t __attribute__((vector_size(64)));
  using Halves = uint16_t __attribute__((vector_size(32)));

  static constexpr int64_t lanes = 16;
  static constexpr int tile_rows = 8;
  static constexpr int tile_vectors = 3;
  static constexpr __mmask16 all_lanes = 0xffff;

  static Ints widen(const void* from) {
    return Ints(_mm512_maskz_cvtepu8_epi32(all_lanes, simd::load<__m128i>(from)));
  }
  static void narrow(Ints levels, void* to) {
    simd::store(_mm512_maskz_cvtepi32_epi8(all_lanes, __m512i(levels)), to);
  }

  /// Looks up the table as 128 words, because byte permutes need VBMI, which some VNNI CPUs lack.
  struct Table {
    using Words = uint16_t __attribute__((vector_size(64)));
    __m512i quarters[4]{};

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
    static Floats multiply_add(Floats sum, Floats x, Floats w) {
      return _mm512_fmadd_ps(x, w, sum);
    }
  };

  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(x), __m512i(w)));
    }
  };

  struct Int8Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(x), __m512i(w)));
    }
  };
};

}  // namespace

constinit const KernelSet avx512_vnni_kernels = simd::instantiate<Avx512Vnni>("avx512-vnni");

}  // namespace edgewise::kernels
