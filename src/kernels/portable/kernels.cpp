#include "kernels/simd/instantiate.h"

namespace edgewise::kernels {
namespace {

using PortableBytes = uint8_t __attribute__((vector_size(16)));

/// The compiler's generic 128-bit vectors, for any CPU.
struct Portable : simd::ThroughMemory<PortableBytes> {
  using Floats = float __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));
  using Shorts = int16_t __attribute__((vector_size(16)));
  using Bytes = PortableBytes;
  using Wrapping = uint32_t __attribute__((vector_size(16)));

  static constexpr int64_t lanes = 4;
  static constexpr int tile_vectors = 2;
  static constexpr int tile_sums = 4;
  static constexpr bool prefetches = false;

  template <class Vector, class Element>
  static Vector widened(const void* from) {
    Element elements[sizeof(Vector) / sizeof(Vector{}[0])];
    __builtin_memcpy(elements, from, sizeof elements);
    Vector result{};
    // NOLINTNEXTLINE(bugprone-signed-char-misuse): an int8 is a number here.
    for (int i = 0; const Element element : elements) result[i++] = element;
    return result;
  }
  static Ints widen(const void* from) { return widened<Ints, uint8_t>(from); }
  static Ints widen_halves(const void* from) { return widened<Ints, uint16_t>(from); }
  static Shorts to_shorts(const void* from) { return widened<Shorts, uint8_t>(from); }
  static Shorts signed_to_shorts(const void* from) { return widened<Shorts, int8_t>(from); }
  static Bytes to_halves(Floats first, Floats second, int32_t zero) {
    const auto levels = [&](Floats steps) {
      return Shorts(simd::levels_of<Portable>(steps, {true, 1, zero, true}));
    };
    return Bytes(__builtin_shufflevector(levels(first), levels(second), 0, 2, 4, 6, 8, 10, 12, 14));
  }

  static Bytes to_levels(const Floats (&steps)[4], int32_t zero) {
    Bytes bytes;
    for (int i = 0; i < 4; ++i) {
      const Ints levels = simd::levels_of<Portable>(steps[i], {true, 1, zero});
      for (int lane = 0; lane < lanes; ++lane) bytes[i * lanes + lane] = levels[lane];
    }
    return bytes;
  }

  struct Table {
    const uint8_t* entries;

    Table() = default;
    explicit Table(const uint8_t* table) : entries(table) {}
    Bytes lookup(Bytes x) const {
      for (size_t i = 0; i < sizeof x; ++i) x[i] = entries[x[i]];
      return x;
    }
  };

  struct FloatSums {
    using Vector = Floats;
    static constexpr Operands operands = Operands::floats;
    static constexpr float cost = 1;
    // Fused even where that is slow, so that all CPUs agree to the bit.
    static Floats multiply_add(Floats sum, Floats x, Floats w) {
      for (int i = 0; i < lanes; ++i) sum[i] = __builtin_fmaf(x[i], w[i], sum[i]);
      return sum;
    }
  };

  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static constexpr float cost = 4;
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      const Ints pairs = (x << 16 >> 16) * (w << 16 >> 16) + (x >> 16) * (w >> 16);
      return Ints(Wrapping(sum) + Wrapping(pairs));
    }
  };
};

}  // namespace

constinit const KernelSet portable_kernels = simd::instantiate<Portable>("portable");

}  // namespace edgewise::kernels
