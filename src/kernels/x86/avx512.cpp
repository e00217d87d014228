#include "kernels/x86/avx512.h"

namespace edgewise::kernels {
namespace {

struct PlainAvx512 : Avx512 {
  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static constexpr float cost = 1.6F;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(_mm512_add_epi32(__m512i(sum), _mm512_madd_epi16(__m512i(x), __m512i(w))));
    }
  };

  struct PairSafeSums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static constexpr float cost = 2.5F;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Int16Sums::multiply_add(sum, Ints(_mm512_maddubs_epi16(__m512i(x), __m512i(w))),
                                     Ints(_mm512_set1_epi16(1)));
    }
  };
};

}  // namespace

constinit const KernelSet avx512_kernels = simd::instantiate<PlainAvx512>("avx512");

}  // namespace edgewise::kernels
