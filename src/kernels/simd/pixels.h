#pragma once

#include "kernels/simd/vectors.h"

namespace edgewise::kernels::simd {

/// Bytes are gathered a stretch ahead of their use, since a vector load would stall on the stores
/// that have just made it.
inline constexpr int64_t pixel_stretch = 128;

template <class Isa>
struct GatheredPixels {
  using Floats = typename Isa::Floats;

  uint8_t taps[2][2][pixel_stretch] = {};  ///< Upper and lower, left and right.
  bool blends_rows = false;
  bool blends_columns = false;

  static void gather(const uint8_t* source, const PixelRow::Columns columns, int64_t first,
                     int64_t count, uint8_t* to) {
    constexpr int64_t group = PixelRow::group;
    if constexpr (requires { Isa::pick(source, source); }) {
      const uint8_t* mask = columns.masks + first * columns.pieces;
      for (int64_t i = 0; columns.pieces > 0 && i < count; i += group) {
        const uint8_t* window = source + columns.windows[(first + i) / group];
        auto picked = Isa::pick(window, mask);
        for (int64_t at = group; at < columns.pieces * group; at += group) {
          picked |= Isa::pick(window + at, mask + at);
        }
        store(picked, to + i);
        mask += columns.pieces * group;
      }
      if (columns.pieces > 0) return;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; ++i) to[i] = source[columns.offsets[first + i]];
  }

  void gather(const PixelRow& row, const PixelRow::Component& from, int64_t first, int64_t count) {
    blends_rows = from.upper != from.lower;
    blends_columns = row.across != nullptr;
    for (int y = 0; y < (blends_rows ? 2 : 1); ++y) {
      for (int x = 0; x < (blends_columns ? 2 : 1); ++x) {
        gather(y == 0 ? from.upper : from.lower, x == 0 ? from.left : from.right, first, count,
               taps[y][x]);
      }
    }
  }

  Floats blended(int64_t index, Floats across, float down) const {
    const auto line = [&](int y) {
      const auto left = __builtin_convertvector(Isa::widen(taps[y][0] + index), Floats);
      if (!blends_columns) return left;
      const auto right = __builtin_convertvector(Isa::widen(taps[y][1] + index), Floats);
      return left + (right - left) * across;
    };
    const Floats upper = line(0);
    return blends_rows ? upper + (line(1) - upper) * down : upper;
  }
};

template <class Isa>
[[gnu::always_inline]] inline void store_pixels(const PixelRow& row, auto channel, int64_t index,
                                                int64_t count) {
  using Ints = typename Isa::Ints;
  if (row.pixel_step == 1) {
    for (int c = 0; c < row.channels; ++c) {
      const auto values = channel(c);
      store_up_to<Isa, Isa::lanes>(Isa::to_levels({values, values, values, values}, 0),
                                   row.bytes + c * row.channel_step + index, count);
    }
    return;
  }
  int32_t packed[Isa::lanes];
  store(__builtin_convertvector(channel(0) + channel(1) * 0x1p8F + channel(2) * 0x1p16F, Ints),
        packed);
  // Each store's fourth byte is replaced by the next.
  uint8_t* to = row.bytes + 3 * index;
#pragma GCC unroll 16
  for (int64_t lane = 0; lane + 1 < count; ++lane) {
    __builtin_memcpy(to + 3 * lane, packed + lane, 4);
  }
  __builtin_memcpy(to + 3 * (count - 1), packed + count - 1, 3);
}

template <class Isa>
[[gnu::flatten]] void convert_pixels(const PixelRow& given) {
  using Floats = typename Isa::Floats;
  const PixelRow row = given;  // A copy, which the stores cannot alias.
  const auto whole = [](Floats x) {
    return biased_steps(x, Encoding{true}) - formulas::rounding_bias;
  };
  GatheredPixels<Isa> gathered[3];
  for (int64_t first = 0; first < row.count; first += pixel_stretch) {
    const int64_t length = row.count - first < pixel_stretch ? row.count - first : pixel_stretch;
    for (int c = 0; c < 3; ++c) gathered[c].gather(row, row.components[c], first, length);
    for_each_vector<Isa::lanes>(length, [&](int64_t index, int64_t count) {
      Floats across{};
      if (row.across != nullptr) {
        across = load_up_to<Isa, Floats>(row.across + first + index, count * word_size);
      }
      Floats parts[3];
      unrolled<3>([&](auto c) { parts[c] = whole(gathered[c].blended(index, across, row.down)); });
      const auto pixel = [&](int c) {
        const float* m = row.matrix[c];
        return whole(parts[0] * m[0] + parts[1] * m[1] + parts[2] * m[2] + m[3]);
      };
      const auto normalized = [&](int c) { return (pixel(c) - row.mean[c]) / row.deviation[c]; };
      const auto level = [&](int c) {
        if (!row.levels.quantized) return pixel(c);
        return biased_steps(normalized(c) / row.levels.scale, row.levels) -
               (formulas::rounding_bias - static_cast<float>(row.levels.zero_point));
      };
      if (row.bytes != nullptr) return store_pixels<Isa>(row, level, first + index, count);
      for (int c = 0; c < row.channels; ++c) {
        const Floats values = normalized(c);
        float* to = row.output + c * row.channel_step + (first + index) * row.pixel_step;
        if (row.pixel_step == 1) {
          store_up_to<Isa>(values, to, count * word_size);
        } else {
          for (int lane = 0; lane < count; ++lane) to[lane * row.pixel_step] = values[lane];
        }
      }
    });
  }
}

}  // namespace edgewise::kernels::simd
