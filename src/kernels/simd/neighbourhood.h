#pragma once

#include "kernels/simd/four.h"

// Kernels that make one output pixel from several input pixels, a vector of channels at a time.

namespace edgewise::kernels::simd {

template <class Visit>
[[gnu::always_inline]] inline void for_each_pixel(const Patch& patch, Visit visit) {
  for (int64_t row = 0; row < patch.rows; ++row) {
    for (int64_t column = 0; column < patch.columns; ++column) {
      visit(Source{patch.first.data + row * patch.row_bytes + column * patch.column_bytes,
                   patch.first.encoding});
    }
  }
}

/// Calls `body(patch, y, index, count)` for each `Lanes` channels of each patch.
template <int64_t Lanes, class Body>
[[gnu::always_inline]] inline void for_each_patch(Patch patch, Destination y, Body body) {
  for (; patch.count > 0;
       --patch.count, patch.first.data += patch.step, y.data += patch.output_pitch) {
    for_each_vector<Lanes>(patch.channels,
                           [&](int64_t index, int64_t count) { body(patch, y, index, count); });
  }
}

/// Folds the pixels of each patch into `start` by `fold(value, so_far)`, and stores `finish` of
/// that. They keep their order, so only the channels' chains can overlap.
template <class Isa, class Fold, class Finish>
[[gnu::always_inline]] inline void fold_patches(const Patch& patches, Destination output,
                                                float start, Fold fold, Finish finish) {
  for_each_patch<4 * Isa::lanes>(
      patches, output, [&](const Patch& patch, Destination y, int64_t index, int64_t count) {
        auto all = formulas::splat<Reals<Isa>>(start);
        const auto fold_parts = [&](auto first, auto parts, int64_t each_count) {
          with_encoding(patch.first.encoding, [&](const Encoding known) {
            for_each_pixel(patch, [&](const Source& pixel) {
              unrolled<parts>([&](int i) {
                const int64_t at = index + (first + i) * Isa::lanes;
                auto& own = all.parts[first + i];
                own = fold(load_reals<Isa>({pixel.data, known}, at, each_count), own);
              });
            });
          });
        };
        if (count == 4 * Isa::lanes) {
          fold_parts(0, std::integral_constant<int, 4>{}, Isa::lanes);
        } else {
          for (int part = 0; part * Isa::lanes < count; ++part) {
            fold_parts(part, std::integral_constant<int, 1>{}, count - part * Isa::lanes);
          }
        }
        store_four<Isa>(finish(all), y, index, count);
      });
}

template <class Isa>
[[gnu::flatten]] void maximum(const Patch& patches, Destination output) {
  using Bytes = typename Isa::Bytes;
  const Encoding& from = patches.first.encoding;
  const Encoding& to = output.encoding;
  if (from.quantized && to.quantized && !from.wide && !to.wide && from.scale == to.scale &&
      from.zero_point == to.zero_point) {
    return for_each_patch<sizeof(Bytes)>(
        patches, output, [](const Patch& patch, Destination y, int64_t index, int64_t count) {
          Bytes best{};
          for_each_pixel(patch, [&](const Source& pixel) {
            best = formulas::larger(load_up_to<Isa>(pixel.data + index, count), best);
          });
          store_up_to<Isa>(best, y.data + index, count);
        });
  }
  fold_patches<Isa>(
      patches, output, -__builtin_inff(),
      [](auto x, auto best) { return formulas::larger(x, best); }, [](auto best) { return best; });
}

template <class Isa>
[[gnu::flatten]] void average(const Patch& patches, float divisor, Destination output) {
  fold_patches<Isa>(
      patches, output, 0, [](auto x, auto sum) { return sum + x; },
      [=](auto sum) { return sum / divisor; });
}

template <class Isa>
[[gnu::flatten]] void blend(const Blend& blend, Destination y) {
  for_each_vector<Isa::lanes>(blend.channels, [&](int64_t index, int64_t count) {
    typename Isa::Floats sum{};
    for (int64_t tap = 0; tap < blend.taps; ++tap) {
      const Source pixel{blend.image.data + blend.offsets[tap], blend.image.encoding};
      sum += load_reals<Isa>(pixel, index, count) * blend.weights[tap];
    }
    store_reals<Isa>(sum, y, index, count);
  });
}

template <class Isa>
[[gnu::flatten]] void blend_rows(const RowBlend& given, const Destination y) {
  const RowBlend rows = given;
  for_each_four<Isa>(rows.length, [&](int64_t index, int64_t count) {
    const auto read = [&](const float* row, int side) {
      return load_four<Isa>(row + side * rows.length, index, count);
    };
    Reals<Isa> sum{};
    unrolled<4>([&](int tap) {
      sum =
          sum + read(tap < 2 ? rows.upper : rows.lower, tap % 2) *
                    ((tap < 2 ? rows.upper_share : rows.lower_share) * read(rows.shares, tap % 2));
    });
    store_four<Isa>(sum, y, index, count);
  });
}

}  // namespace edgewise::kernels::simd
