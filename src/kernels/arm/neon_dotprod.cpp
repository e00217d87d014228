#include "kernels/arm/neon.h"

namespace edgewise::kernels {
namespace {

struct NeonDotprod : Neon {
  /// sdot takes only signed bytes.
  struct Int8Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static constexpr float cost = 1;
    static constexpr int32_t centre = 128;
    static Ints centred(Ints x) { return Ints(Bytes(x) ^ centre); }
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(vdotq_s32(int32x4_t(sum), int8x16_t(w), int8x16_t(x)));
    }
    template <int Lane>
    static Ints multiply_add_lane(Ints sum, Ints x, Ints w) {
      return Ints(vdotq_laneq_s32(int32x4_t(sum), int8x16_t(w), int8x16_t(x), Lane));
    }
  };
};

}  // namespace

constinit const KernelSet neon_dotprod_kernels =
    simd::extend<NeonDotprod, neon_kernels>("neon-dotprod");

}  // namespace edgewise::kernels
