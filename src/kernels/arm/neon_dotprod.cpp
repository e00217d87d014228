#include "kernels/arm/in_order.h"
#include "kernels/arm/neon.h"

namespace edgewise::kernels {
namespace {

struct NeonDotprod : Neon {
  /// sdot takes only signed bytes.
  struct Int8Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static constexpr float cost = 1;
    static constexpr int32_t centre = Neon::Int8Sums::centre;
    static Ints centred(Ints x) { return Neon::Int8Sums::centred(x); }
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      return Ints(vdotq_s32(int32x4_t(sum), int8x16_t(w), int8x16_t(x)));
    }
    template <int Lane>
    static Ints multiply_add_lane(Ints sum, Ints x, Ints w) {
      return Ints(vdotq_laneq_s32(int32x4_t(sum), int8x16_t(w), int8x16_t(x), Lane));
    }
  };
};

struct InOrderSums : NeonDotprod::Int8Sums {
  static constexpr int side = 4;
  static constexpr int tile_sums = side * side;

  static bool add_whole_tile(const Filters& f, const std::byte* const* rows, int count, int vectors,
                             Vector* result) {
    if (count != side || vectors != side || f.words_per_run % Neon::lanes != 0) return false;
    sum_tile_in_order(f, rows, result);
    return true;
  }
};

consteval KernelSet in_order_kernels() {
  KernelSet set = simd::extend<NeonDotprod, neon_kernels>("neon-dotprod-in-order");
  set.int8_product.dense = set.pair_safe_product.dense = simd::dense<NeonDotprod, InOrderSums>;
  return set;
}

}  // namespace

constinit const KernelSet neon_dotprod_kernels =
    simd::extend<NeonDotprod, neon_kernels>("neon-dotprod");
constinit const KernelSet neon_in_order_kernels = in_order_kernels();

}  // namespace edgewise::kernels
