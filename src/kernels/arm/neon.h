#pragma once

#include <arm_neon.h>

#include "kernels/simd/instantiate.h"

namespace edgewise::kernels {
namespace {  // Each file that includes this is built with other flags, and needs its own copy.

using NeonBytes = uint8_t __attribute__((vector_size(16)));

struct Neon : simd::ThroughMemory<NeonBytes> {
  using Floats = float __attribute__((vector_size(16)));
  using Ints = int32_t __attribute__((vector_size(16)));
  using Shorts = int16_t __attribute__((vector_size(16)));
  using Bytes = NeonBytes;

  static constexpr int64_t lanes = 4;
  static constexpr int tile_vectors = 4;
  static constexpr int tile_sums = 20;  // Each row's words take a register too.
  static constexpr bool prefetches = false;

  static Ints widen(const void* from) {
    const uint8x8_t bytes = vreinterpret_u8_u32(vdup_n_u32(simd::load<uint32_t>(from)));
    return Ints(vmovl_u16(vget_low_u16(vmovl_u8(bytes))));
  }
  static uint8x16_t pick(const void* bytes, const void* indices) {
    return vqtbl1q_u8(simd::load<uint8x16_t>(bytes), simd::load<uint8x16_t>(indices));
  }
  template <int Layers, int Room>
  static Ints stacked(const std::byte* from, int64_t step) {
    Ints layers{};
    simd::unrolled<Layers>([&](int i) { layers[i] = simd::load<int32_t>(from + i * step); });
    constexpr auto source = [](int byte) {
      return byte % Room == 0 ? byte % 4 / Room * 4 + byte / 4 : 0x80;
    };
    const auto indices = [&]<int... I>(std::integer_sequence<int, I...>) {
      return Bytes{static_cast<uint8_t>(source(I))...};
    }
    (std::make_integer_sequence<int, sizeof(Bytes)>{});
    return Ints(vqtbl1q_u8(uint8x16_t(layers), uint8x16_t(indices)));
  }
  static Ints widen_halves(const void* from) {
    return Ints(vmovl_u16(simd::load<uint16x4_t>(from)));
  }
  static Shorts to_shorts(const void* from) {
    return Shorts(vmovl_u8(simd::load<uint8x8_t>(from)));
  }
  static Shorts signed_to_shorts(const void* from) {
    return Shorts(vmovl_s8(simd::load<int8x8_t>(from)));
  }
  static Bytes narrow_to_halves(Ints x) { return Bytes(vuzp1q_u16(uint16x8_t(x), uint16x8_t(x))); }

  /// A conversion saturates, but gives 0 for NaN, which must become the lowest level.
  static Bytes to_levels(const Floats (&steps)[4], int32_t zero) {
    const auto rounded = [&](int i) {
      return vcvtnq_s32_f32(vmaxnmq_f32(float32x4_t(steps[i]), vdupq_n_f32(-256)));
    };
    const auto pair = [&](int i) {
      return vqaddq_s16(vqmovn_high_s32(vqmovn_s32(rounded(i)), rounded(i + 1)),
                        vdupq_n_s16(static_cast<int16_t>(zero)));
    };
    return Bytes(vqmovun_high_s16(vqmovun_s16(pair(0)), pair(2)));
  }

  /// tbx looks up 64 entries, and leaves the lanes whose index is beyond them.
  struct Table {
    const uint8_t* entries;

    Table() = default;
    explicit Table(const uint8_t* table) : entries(table) {}

    Bytes lookup(Bytes x) const {
      uint8x16_t found = vqtbl4q_u8(vld1q_u8_x4(entries), uint8x16_t(x));
#pragma GCC unroll 3
      for (int first = 64; first < 256; first += 64) {
        found = vqtbx4q_u8(found, vld1q_u8_x4(entries + first), uint8x16_t(x -= 64));
      }
      return Bytes(found);
    }
  };

  struct FloatSums {
    using Vector = Floats;
    static constexpr Operands operands = Operands::floats;
    static constexpr float cost = 1;
    static Floats multiply_add(Floats sum, Floats x, Floats w) {
      return Floats(vfmaq_f32(float32x4_t(sum), float32x4_t(w), float32x4_t(x)));
    }
    template <int Lane>
    static Floats multiply_add_lane(Floats sum, Floats x, Floats w) {
      return Floats(vfmaq_laneq_f32(float32x4_t(sum), float32x4_t(w), float32x4_t(x), Lane));
    }
  };

  struct Int16Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::int16_pairs;
    static constexpr float cost = 3;

    /// The pairs' first members, then their second ones. All rows of a tile share the weights'.
    static int16x8_t unzipped(Ints pairs) {
      const auto x = Shorts(pairs);
      return int16x8_t(__builtin_shufflevector(x, x, 0, 2, 4, 6, 1, 3, 5, 7));
    }
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      const int32x4_t half =
          vmlal_s16(int32x4_t(sum), vget_low_s16(unzipped(x)), vget_low_s16(unzipped(w)));
      return Ints(vmlal_high_s16(half, unzipped(x), unzipped(w)));
    }
    template <int Lane>
    static Ints multiply_add_lane(Ints sum, Ints x, Ints w) {
      const int32x4_t half =
          vmlal_laneq_s16(int32x4_t(sum), vget_low_s16(unzipped(w)), int16x8_t(x), 2 * Lane);
      return Ints(vmlal_high_laneq_s16(half, unzipped(w), int16x8_t(x), 2 * Lane + 1));
    }
  };

  /// Two products of bytes fit an int16, unless both are of -128 and -128.
  struct Int8Sums {
    using Vector = Ints;
    static constexpr Operands operands = Operands::byte_quads;
    static constexpr float cost = 3.75F;
    static constexpr int tile_sums = 16;
    static constexpr bool takes_lowest = false;
    static constexpr int32_t centre = 128;
    static Ints centred(Ints x) { return Ints(Bytes(x) ^ centre); }
    static Ints multiply_add(Ints sum, Ints x, Ints w) {
      const auto inputs = int8x16_t(Int16Sums::unzipped(x));
      const auto weights = int8x16_t(Int16Sums::unzipped(w));
      const int16x8_t first = vmull_s8(vget_low_s8(inputs), vget_low_s8(weights));
      return Ints(vpadalq_s16(int32x4_t(sum), vmlal_high_s8(first, inputs, weights)));
    }
    template <int Lane>
    static Ints multiply_add_lane(Ints sum, Ints x, Ints w) {
      return multiply_add(sum, Ints(vdupq_laneq_s32(int32x4_t(x), Lane)), w);
    }
  };
};

}  // namespace
}  // namespace edgewise::kernels
