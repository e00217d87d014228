#pragma once

#include "kernels/x86/avx512.h"

namespace edgewise::kernels {
namespace {

struct Avx512Vnni : Avx512 {
  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static constexpr float cost = 1;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(_mm512_dpwssd_epi32(__m512i(sum), __m512i(x), __m512i(w)));
    }
  };

  struct Int8Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static constexpr float cost = 1;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(_mm512_dpbusd_epi32(__m512i(sum), __m512i(x), __m512i(w)));
    }
  };
};

}  // namespace
}  // namespace edgewise::kernels
