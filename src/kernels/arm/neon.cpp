#include "kernels/arm/neon.h"

#include "kernels/arm/in_order.h"
#include "kernels/arm/matrix_tile.h"

// Later cores differ only in how they multiply bytes. Those few instructions are written in
// assembly, so that the file is built for any aarch64, and all sets share the rest of their code.

namespace edgewise::kernels {
namespace {

/// sdot takes only signed bytes, as Neon's own sums do.
struct DotSums : Neon::Int8Sums {
  static constexpr float cost = 1;
  static constexpr int tile_sums = Neon::tile_sums;
  static constexpr bool takes_lowest = true;

  static Vector multiply_add(Vector sum, Vector x, Vector w) {
    asm(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.16b" : "+w"(sum) : "w"(w), "w"(x));
    return sum;
  }
  template <int Lane>
  static Vector multiply_add_lane(Vector sum, Vector x, Vector w) {
    asm(".arch armv8.2-a+dotprod\nsdot %0.4s, %1.16b, %2.4b[%3]"
        : "+w"(sum)
        : "w"(w), "w"(x), "i"(Lane));
    return sum;
  }
};

struct InOrderSums : DotSums {
  static constexpr int side = 4;
  static constexpr int tile_sums = side * side;

  static bool add_whole_tile(const Filters& f, const std::byte* const* rows, int count, int vectors,
                             Vector* result) {
    if (count != side || vectors != side || f.words_per_run % Neon::lanes != 0) return false;
    sum_tile_in_order(f, rows, result);
    return true;
  }
};

struct MatrixSums : DotSums {
  static constexpr int tile_sums = 24;

  static bool add_whole_tile(const Filters& f, const std::byte* const* rows, int count, int vectors,
                             Vector* result) {
    if (count < 4 || vectors < 3) return false;
    vectors == 3 ? sum_tile_by_matrices<8, 3>(f, rows, result)
                 : sum_tile_by_matrices<6, 4>(f, rows, result);
    return true;
  }
};

/// `Dense` is DotSums, or has its own tiles beside those.
template <class Dense>
consteval KernelSet with_sdot(const char* name) {
  KernelSet set = simd::instantiate<Neon>(name);
  set.int8_product = simd::product_kernel<Neon, DotSums>();
  set.int8_product.dense = simd::dense<Neon, Dense>;
  set.pair_safe_product = set.int8_product;
  set.split_product = simd::product_facts<Neon, DotSums>();
  set.split_product.dense = simd::split_product<Neon, Dense>;
  set.split = simd::split<Neon>;
  return set;
}

}  // namespace

constinit const KernelSet neon_kernels = simd::instantiate<Neon>("neon");
constinit const KernelSet neon_dotprod_kernels = with_sdot<DotSums>("neon-dotprod");
constinit const KernelSet neon_in_order_kernels = with_sdot<InOrderSums>("neon-dotprod-in-order");
constinit const KernelSet neon_i8mm_kernels = with_sdot<MatrixSums>("neon-i8mm");

}  // namespace edgewise::kernels
