#include "kernels/x86/avx2.h"

namespace edgewise::kernels {
namespace {

struct AvxVnni : Avx2 {
  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static constexpr float cost = 1;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(_mm256_dpwssd_avx_epi32(__m256i(sum), __m256i(x), __m256i(w)));
    }
  };

  struct Int8Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static constexpr float cost = 1;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(_mm256_dpbusd_avx_epi32(__m256i(sum), __m256i(x), __m256i(w)));
    }
  };
};

}  // namespace

constinit const KernelSet avx_vnni_kernels = simd::extend<AvxVnni, avx2_kernels>("avx-vnni");

}  // namespace edgewise::kernels
