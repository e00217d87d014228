#pragma once

#include <arm_neon.h>

#include "kernels/simd/instantiate.h"

namespace edgewise::kernels {
namespace {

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
  static constexpr bool stacks_four = true;

  static Ints widen(const void* from) {
    constexpr uint8_t none = 0x80;
    const Bytes spread{0, none, none, none, 1, none, none, none,
                       2, none, none, none, 3, none, none, none};
    return Ints(vqtbl1q_u8(uint8x16_t(Ints{} + simd::load<int32_t>(from)), uint8x16_t(spread)));
  }
  static uint8x16_t pick(const void* bytes, const void* indices) {
    return vqtbl1q_u8(simd::load<uint8x16_t>(bytes), simd::load<uint8x16_t>(indices));
  }
  /// Of 16 channels, each with a byte of every layer. Those beyond `Layers` repeat one.
  template <int Layers, class Centre>
  static simd::Four<Ints> stacked_quads(const std::byte* from, int64_t step, Centre centred) {
    const auto layer = [&](int i) {
      return uint8x16_t(centred(simd::load<Ints>(from + (i < Layers ? i : 0) * step)));
    };
    const uint8x16x2_t near = vzipq_u8(layer(0), layer(1));
    const uint8x16x2_t far = Layers > 2 ? vzipq_u8(layer(2), layer(3)) : near;
    const uint16x8x2_t low = vzipq_u16(uint16x8_t(near.val[0]), uint16x8_t(far.val[0]));
    const uint16x8x2_t high = vzipq_u16(uint16x8_t(near.val[1]), uint16x8_t(far.val[1]));
    return {{Ints(low.val[0]), Ints(low.val[1]), Ints(high.val[0]), Ints(high.val[1])}};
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
  static Bytes to_halves(Floats first, Floats second, int32_t zero) {
    const auto rounded = [&](Floats steps) {
      return vqaddq_s32(vcvtnq_s32_f32(vmaxnmq_f32(float32x4_t(steps), vdupq_n_f32(-65536))),
                        vdupq_n_s32(zero));
    };
    return Bytes(vqmovun_high_s32(vqmovun_s32(rounded(first)), rounded(second)));
  }

  /// Rounds by the bias, since a conversion takes two slots of the one pipe that can do it. The
  /// clamp makes NaN the lowest level.
  static Bytes to_levels(const Floats (&steps)[4], int32_t zero) {
    const auto rounded = [&](int i) {
      const float32x4_t above =
          vmaxnmq_f32(float32x4_t(steps[i]), vdupq_n_f32(static_cast<float>(-zero)));
      return uint16x8_t(vminq_f32(above, vdupq_n_f32(static_cast<float>(UINT8_MAX - zero))) +
                        formulas::rounding_bias);
    };
    const auto pair = [&](int i) { return uint8x16_t(vuzp1q_u16(rounded(i), rounded(i + 1))); };
    return Bytes(vuzp1q_u8(pair(0), pair(2))) + static_cast<uint8_t>(zero);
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
      // For a shuffle, GCC would look up in two registers, and copy into both.
      const uint8x16_t order{0, 1, 4, 5, 8, 9, 12, 13, 2, 3, 6, 7, 10, 11, 14, 15};
      return int16x8_t(vqtbl1q_u8(uint8x16_t(pairs), order));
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
