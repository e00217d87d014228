#pragma once

#include "kernels/simd/product.h"
#include "kernels/winograd_transforms.h"

namespace edgewise::kernels::simd {

/// What pixels and weights are transformed as. Bytes become twice as large.
template <class Isa, class Sums>
struct Transformed {
  static constexpr bool is_float = Sums::operands == Operands::floats;
  static constexpr int64_t growth = is_float ? 1 : 2;
  using Vector = std::conditional_t<is_float, typename Isa::Floats, typename Isa::Shorts>;

  static Vector pixels(const std::byte* from) {
    if constexpr (is_float) {
      return load<Vector>(from);
    } else {
      return Isa::to_shorts(from);
    }
  }
  static Vector weights(const std::byte* from) {
    if constexpr (is_float) {
      return load<Vector>(from);
    } else {
      return Isa::signed_to_shorts(from);
    }
  }
};

template <class Isa, class Sums>
[[gnu::flatten]] void transform_input(const Pixels& pixels, const winograd::Tiles& tiles) {
  using As = Transformed<Isa, Sums>;
  using Vector = typename As::Vector;
  const Pixels image = pixels;
  const int64_t point_bytes = tiles.point_bytes;
  std::byte* tile = tiles.data;
  for (int64_t top = 0; top < tiles.height; top += winograd::side) {
    for (int64_t left = 0; left < tiles.width; left += winograd::side) {
      const std::byte* from = image.first + top * image.line_step + left * image.step;
      for (int64_t at = 0; at < point_bytes;
           at += sizeof(Vector), from += sizeof(Vector) / As::growth) {
        winograd::points_of_pixels<Vector>(
            [&](int y, int x) { return As::pixels(from + y * image.line_step + x * image.step); },
            [&](int y, int x, Vector value) {
              store(value, tile + (y * 6 + x) * point_bytes + at);
            });
      }
      tile += winograd::points * point_bytes;
    }
  }
}

template <class Isa, class Sums>
[[gnu::flatten]] void transform_weights(const Filters& f, std::byte* transformed) {
  using As = Transformed<Isa, Sums>;
  using Vector = typename As::Vector;
  const int64_t tap_bytes =
      f.words_per_run * round_up(f.columns, Isa::lanes) * word_size / As::growth;
  const int64_t point_bytes = As::growth * tap_bytes + winograd::gap;
  const std::byte* weights = f.weights;
  for (int64_t at = 0; at < tap_bytes; at += sizeof(Vector) / As::growth) {
    winograd::points_of_taps<Vector>(
        [&](int y, int x) { return As::weights(weights + (y * 3 + x) * tap_bytes + at); },
        [&](int y, int x, Vector value) {
          store(value, transformed + (y * 6 + x) * point_bytes + As::growth * at);
        });
  }
}

template <class Isa, class Sums, int Vectors>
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
  using Vector = typename Sums::Vector;
  static constexpr bool is_float = Sums::operands == Operands::floats;
  /// Integers wrap.
  using Sum = std::conditional_t<is_float, Vector, typename formulas::BitsOf<Vector>::type>;
  static constexpr int most = tile_rows<Isa, Sums, Vectors>;
  static constexpr int side = winograd::side;

  void multiply(const std::byte* const* rows, int count) {
    static constexpr Vector zeros[Vectors]{};
    int64_t offset = 0;
    Filters point = filters_;
    point.initial = reinterpret_cast<const std::byte*>(zeros);
    point.run_offsets = &offset;
    point.runs = 1;
    for (Vector* products : products_) {
      sum_tile<Isa, Sums, Vectors>(point, rows, count,
                                   {reinterpret_cast<uintptr_t>(point.weights), 0}, products);
      offset += tiles_.point_bytes;
      point.weights += point.words_per_run * sizeof zeros + winograd::gap;
    }
  }

  static Vector restored(Sum sum, Sum initial) {
    if constexpr (is_float) {
      return winograd::restored(sum, initial);
    } else {
      // 576 is 9 times 64, and 9 has an inverse modulo 2^32.
      constexpr uint32_t inverse_of_9 = 0x38e38e39;
      return Vector(Sum(Vector(sum * inverse_of_9) >> 6) + initial);
    }
  }

  [[gnu::noinline, gnu::flatten]] void restore(int tile) {
    for (int v = 0; v < Vectors; ++v) {
      const auto initial = load<Sum>(filters_.initial + v * sizeof(Sum));
      winograd::sums_of_points<Sum>(
          [&](int y, int x) { return Sum(products_[y * 6 + x][tile * Vectors + v]); },
          [&](int y, int x, Sum sum) {
            sums_[(y * side + x) * Vectors + v] = restored(sum, initial);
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

  Vector products_[winograd::points][most * Vectors + 1];
  Vector sums_[side * side * Vectors];
  Finisher<Isa, Vectors> finish_;
  winograd::Tiles tiles_;
  Filters filters_;
};

template <class Isa, class Sums>
void winograd_product(const winograd::Tiles& tiles, const Filters& filters, const Store& store) {
  with_vectors<Isa>(filters.columns, [&](auto width) {
    WinogradBlock<Isa, Sums, width>(tiles, filters, store).run();
  });
}

}  // namespace edgewise::kernels::simd
