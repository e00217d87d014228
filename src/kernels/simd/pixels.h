#pragma once

#include "kernels/simd/four.h"

namespace edgewise::kernels::simd {

/// Bytes are gathered a stretch ahead of their use, since a vector load would stall on the stores
/// that have just made it.
inline constexpr int64_t pixel_stretch = 128;

template <class Isa>
struct GatheredPixels {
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

  Reals<Isa> blended(int64_t index, const Reals<Isa>& across, float down) const {
    const auto tap = [&](int y, int x) {
      return load_four<Isa>({reinterpret_cast<const std::byte*>(taps[y][x]), {true}}, index,
                            4 * Isa::lanes);
    };
    const auto line = [&](int y) {
      const Reals<Isa> left = tap(y, 0);
      return blends_columns ? left + (tap(y, 1) - left) * across : left;
    };
    const Reals<Isa> upper = line(0);
    return blends_rows ? upper + (line(1) - upper) * down : upper;
  }
};

/// A stretch of a row, in passes: as one, the chain from a frame's bytes to levels would be too
/// long.
template <class Isa>
class PixelStretch {
 public:
  [[gnu::noinline, gnu::flatten]] void blend(const PixelRow& row, int64_t first, int64_t length) {
    for (int c = 0; c < 3; ++c) gathered_[c].gather(row, row.components[c], first, length);
    for (int64_t index = 0; index < length; index += four) {
      const Reals<Isa> across = row.across != nullptr
                                    ? load_four<Isa>(row.across + first, index, length - index)
                                    : Reals<Isa>{};
      for (int c = 0; c < 3; ++c) {
        parts_[c][index / four] = whole(gathered_[c].blended(index, across, row.down));
      }
    }
  }

  /// Writes channel `c` as floats, or as bytes.
  [[gnu::noinline, gnu::flatten]] void write(const PixelRow& row, int c, std::byte* to,
                                             int64_t length) const {
    const float* m = row.matrix[c];
    const int source = m[1] != 0 ? 1 : m[2] != 0 ? 2 : 0;
    const bool only_picks =
        m[source] == 1 && m[(source + 1) % 3] == 0 && m[(source + 2) % 3] == 0 && m[3] == 0;
    const bool normalizes = row.bytes == nullptr || row.levels.quantized;
    const Destination y{to, {row.bytes != nullptr, row.levels.scale, row.levels.zero_point}};
    const float mean = row.mean[c];
    const float deviation = row.deviation[c];
    for (int64_t index = 0; index < length; index += four) {
      const auto part = [&](int from) { return parts_[from][index / four]; };
      const Reals<Isa> x = only_picks
                               ? part(source)
                               : whole(part(0) * m[0] + part(1) * m[1] + part(2) * m[2] + m[3]);
      const Reals<Isa> real = normalizes ? (x - mean) / deviation : x;
      store_four_steps<Isa>(row.bytes != nullptr && normalizes ? real / y.encoding.scale : real, y,
                            index, length - index);
    }
  }

 private:
  static constexpr int64_t four = 4 * Isa::lanes;

  static Reals<Isa> whole(const Reals<Isa>& x) {
    return biased_steps(x, Encoding{true}) - formulas::rounding_bias;
  }

  GatheredPixels<Isa> gathered_[3];
  Reals<Isa> parts_[3][pixel_stretch / four];
};

/// For a row of `Element`s that starts at `to`.
template <class Isa, class Element>
[[gnu::always_inline]] inline void convert_pixels_to(const PixelRow& row, Element* __restrict to) {
  PixelStretch<Isa> stretch;
  Element planes[3][pixel_stretch];
  for (int64_t first = 0; first < row.count; first += pixel_stretch) {
    const int64_t length = row.count - first < pixel_stretch ? row.count - first : pixel_stretch;
    stretch.blend(row, first, length);
    for (int c = 0; c < row.channels; ++c) {
      Element* plane = row.pixel_step == 1 ? to + c * row.channel_step + first : planes[c];
      stretch.write(row, c, reinterpret_cast<std::byte*>(plane), length);
    }
    if (row.pixel_step == 1) continue;
    // A plain loop, which the compiler gives the set's own shuffles.
    for (int64_t i = 0; i < length; ++i) {
      for (int c = 0; c < 3; ++c) to[3 * (first + i) + c] = planes[c][i];
    }
  }
}

template <class Isa>
[[gnu::flatten]] void convert_pixels(const PixelRow& row) {
  row.bytes != nullptr ? convert_pixels_to<Isa>(row, row.bytes)
                       : convert_pixels_to<Isa>(row, row.output);
}

}  // namespace edgewise::kernels::simd
