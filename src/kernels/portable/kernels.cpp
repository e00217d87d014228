#include "kernels/simd/instantiate.h"

namespace edgewise::kernels {
namespace {

/// The compiler's generic 128-bit vectors, for any CPU.
struct Portable {
  using Floats = float __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));
  using Bytes = uint8_t __attribute__((vector_size(16)));
  using Halves = uint16_t __attribute__((vector_size(8)));
  using Wrapping = uint32_t __attribute__((vector_size(16)));
  using NarrowBytes = uint8_t __attribute__((vector_size(4)));

  static constexpr int64_t lanes = 4;
  static constexpr int tile_rows = 4;
  static constexpr int tile_vectors = 2;

  static Ints widen(const void* from) {
    return __builtin_convertvector(simd::load<NarrowBytes>(from), Ints);
  }
  static void narrow(Ints levels, void* to) {
    simd::store(__builtin_convertvector(levels, NarrowBytes), to);
  }

  struct Table {
    const uint8_t* entries;

    explicit Table(const uint8_t* table) : entries(table) {}
    Bytes lookup(Bytes x) const {
      for (size_t i = 0; i < sizeof x; ++i) x[i] = entries[x[i]];
      return x;
    }
  };

  struct FloatSums {
    using Vector = Floats;
    static constexpr Operands operands = Operands::floats;
    // Fused even where that is slow, so that all CPUs agree to the bit.
    static Floats multiply_add(Floats sum, Floats x, Floats w) {
      for (int i = 0; i < lanes; ++i) sum[i] = __builtin_fmaf(x[i], w[i], sum[i]);
      return sum;
    }
  };

  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      const Ints pairs = (x << 16 >> 16) * (w << 16 >> 16) + (x >> 16) * (w >> 16);
      return Ints(Wrapping(sum) + Wrapping(pairs));
    }
  };

  using Int8Sums = Int16Sums;
};

}  // namespace

constinit const KernelSet portable_kernels = simd::instantiate<Portable>("portable");

}  // namespace edgewise::kernels
