#include "kernels/x86/avx2.h"

namespace edgewise::kernels {
namespace {

struct PlainAvx2 : Avx2 {
  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static constexpr float cost = 1.25F;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(_mm256_add_epi32(__m256i(sum), _mm256_madd_epi16(__m256i(x), __m256i(w))));
    }
  };

  /// vpmaddubsw takes the bytes as they are, but saturates unless the weights are pair-safe.
  struct PairSafeSums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static constexpr float cost = 2;
    static constexpr int tile_sums = 10;  // The vector of ones takes a register.
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Int16Sums::multiply_add(sum, Ints(_mm256_maddubs_epi16(__m256i(x), __m256i(w))),
                                     Ints(_mm256_set1_epi16(1)));
    }
  };
};

}  // namespace

constinit const KernelSet avx2_kernels = simd::instantiate<PlainAvx2>("avx2");

}  // namespace edgewise::kernels
