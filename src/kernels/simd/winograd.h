#pragma once

#include "kernels/simd/product.h"

// The usual matrices of F(4x4, 3x3), at the points 0, 1, -1, 2, -2 and infinity, scaled to
// integers. That of the weights is 24 times the usual one, but its last row only 6 times, so that
// they fit an int16; that of the sums makes up for the 4. So the sums come out 576 times too large.

namespace edgewise::kernels::simd {

/// Gains at most 10 along each axis, so bytes stay within 25,500.
template <class Shorts, class In, class Out>
[[gnu::always_inline]] inline void transform_pixels(In in, Out out) {
  const Shorts x0 = in(0), x1 = in(1), x2 = in(2), x3 = in(3), x4 = in(4), x5 = in(5);
  const Shorts even = x4 - x2;
  const Shorts odd = x3 - x1;
  const Shorts steep_even = x4 - x2 * 4;
  const Shorts steep_odd = x3 - x1 * 4;
  out(0, (x0 - x2) * 4 + even);
  out(1, steep_even + steep_odd);
  out(2, steep_even - steep_odd);
  out(3, even + odd * 2);
  out(4, even - odd * 2);
  out(5, x5 - x3 - odd * 4);
}

/// Gains at most 12 along each axis, so weights stay within 18,432.
template <class Shorts, class In, class Out>
[[gnu::always_inline]] inline void transform_taps(In in, Out out) {
  const Shorts w0 = in(0), w1 = in(1), w2 = in(2);
  const Shorts ends = (w0 + w2) * -4;
  const Shorts steep_ends = w0 + w2 * 4;
  out(0, w0 * 6);
  out(1, ends - w1 * 4);
  out(2, ends + w1 * 4);
  out(3, steep_ends + w1 * 2);
  out(4, steep_ends - w1 * 2);
  out(5, w2 * 6);
}

template <class Wrapping, class In, class Out>
[[gnu::always_inline]] inline void transform_sums(In in, Out out) {
  const Wrapping near_even = in(1) + in(2);
  const Wrapping near_odd = in(1) - in(2);
  const Wrapping far_even = in(3) + in(4);
  const Wrapping far_odd = (in(3) - in(4)) * 2;
  out(0, in(0) + near_even + far_even);
  out(1, near_odd + far_odd);
  out(2, near_even + far_even * 4);
  out(3, near_odd + (far_odd + in(5)) * 4);
}

/// Applies a transform from `From` to `To` values along both axes of a square.
template <class Vector, int From, int To, class Transform, class In, class Out>
[[gnu::always_inline]] inline void along_both_axes(Transform transform, In in, Out out) {
  Vector half[To][From];
  unrolled<From>([&](int x) {
    transform([&](int y) { return in(y, x); }, [&](int y, Vector value) { half[y][x] = value; });
  });
  unrolled<To>([&](int y) {
    transform([&](int x) { return half[y][x]; }, [&](int x, Vector value) { out(y, x, value); });
  });
}

template <class Isa>
[[gnu::flatten]] void transform_input(const Pixels& pixels, const winograd::Tiles& tiles) {
  using Shorts = typename Isa::Shorts;
  const Pixels image = pixels;
  const int64_t point_bytes = tiles.point_bytes;
  std::byte* tile = tiles.data;
  for (int64_t top = 0; top < tiles.height; top += winograd::side) {
    for (int64_t left = 0; left < tiles.width; left += winograd::side) {
      const std::byte* corner = image.first + top * image.line_step + left * image.step;
      for (int64_t at = 0; at < point_bytes; at += sizeof(Shorts)) {
        along_both_axes<Shorts, 6, 6>(
            [](auto in, auto out) { transform_pixels<Shorts>(in, out); },
            [&](int y, int x) {
              return Isa::to_shorts(corner + y * image.line_step + x * image.step + at / 2);
            },
            [&](int y, int x, Shorts value) {
              store(value, tile + (y * 6 + x) * point_bytes + at);
            });
      }
      tile += winograd::points * point_bytes;
    }
  }
}

template <class Isa>
[[gnu::flatten]] void transform_weights(const Filters& f, std::byte* transformed) {
  using Shorts = typename Isa::Shorts;
  const int64_t tap_bytes = f.words_per_run * round_up(f.columns, Isa::lanes) * 2;
  const int64_t point_bytes = 2 * tap_bytes + winograd::gap;
  const std::byte* weights = f.weights;
  for (int64_t at = 0; at < tap_bytes; at += sizeof(Shorts) / 2) {
    along_both_axes<Shorts, 3, 6>(
        [](auto in, auto out) { transform_taps<Shorts>(in, out); },
        [&](int y, int x) { return Isa::signed_to_shorts(weights + (y * 3 + x) * tap_bytes + at); },
        [&](int y, int x, Shorts value) {
          store(value, transformed + (y * 6 + x) * point_bytes + 2 * at);
        });
  }
}

template <class Isa, int Vectors>
class WinogradBlock {
 public:
  WinogradBlock(const winograd::Tiles& tiles, const Filters& filters, const Store& store)
      : finish_(store, filters.columns), tiles_(tiles), filters_(filters) {}

  void run() {
    const Pixels all{tiles_.data, ceil_div(tiles_.height, side) * ceil_div(tiles_.width, side),
                     winograd::points * tiles_.point_bytes};
    int64_t top = 0;
    int64_t left = 0;
    for_each_tile<most>(all, [&](int64_t, int count, const std::byte* const* rows) {
      multiply(rows, count);
      for (int tile = 0; tile < count; ++tile) {
        restore(tile);
        write(top, left);
        if ((left += side) >= tiles_.width) {
          left = 0;
          top += side;
        }
      }
    });
  }

 private:
  using Ints = typename Isa::Ints;
  using Wrapping = typename formulas::BitsOf<Ints>::type;
  using Sums = typename Isa::Int16Sums;
  static constexpr int most = tile_rows<Isa, Sums, Vectors>;
  static constexpr int side = winograd::side;

  void multiply(const std::byte* const* rows, int count) {
    static constexpr Ints zeros[Vectors]{};
    int64_t offset = 0;
    Filters point = filters_;
    point.initial = reinterpret_cast<const std::byte*>(zeros);
    point.run_offsets = &offset;
    point.runs = 1;
    for (Ints* products : products_) {
      sum_tile<Isa, Sums, Vectors>(point, rows, count,
                                   {reinterpret_cast<uintptr_t>(point.weights), 0}, products);
      offset += tiles_.point_bytes;
      point.weights += point.words_per_run * sizeof zeros + winograd::gap;
    }
  }

  /// 576 is 9 times 64, and 9 has an inverse modulo 2^32.
  [[gnu::noinline, gnu::flatten]] void restore(int tile) {
    constexpr uint32_t inverse_of_9 = 0x38e38e39;
    for (int v = 0; v < Vectors; ++v) {
      const auto initial = load<Wrapping>(filters_.initial + v * sizeof(Ints));
      along_both_axes<Wrapping, 6, side>(
          [](auto in, auto out) { transform_sums<Wrapping>(in, out); },
          [&](int y, int x) { return Wrapping(products_[y * 6 + x][tile * Vectors + v]); },
          [&](int y, int x, Wrapping value) {
            sums_[(y * side + x) * Vectors + v] =
                Ints(Wrapping(Ints(value * inverse_of_9) >> 6) + initial);
          });
    }
  }

  void write(int64_t top, int64_t left) {
    const int64_t first = top * tiles_.width + left;
    const auto height = static_cast<int>(tiles_.height - top < side ? tiles_.height - top : side);
    if (left + side <= tiles_.width) {
      return finish_(sums_, {first, height * side, side, tiles_.width});
    }
    for (int y = 0; y < height; ++y) {
      finish_(sums_ + y * side * Vectors,
              {first + y * tiles_.width, static_cast<int>(tiles_.width - left)});
    }
  }

  Ints products_[winograd::points][most * Vectors + 1];
  Ints sums_[side * side * Vectors];
  Finisher<Isa, Vectors> finish_;
  winograd::Tiles tiles_;
  Filters filters_;
};

template <class Isa>
void winograd_product(const winograd::Tiles& tiles, const Filters& filters, const Store& store) {
  with_vectors<Isa>(filters.columns,
                    [&](auto width) { WinogradBlock<Isa, width>(tiles, filters, store).run(); });
}

}  // namespace edgewise::kernels::simd
