#pragma once

#include "kernels/simd/vectors.h"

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

template <class Isa>
[[gnu::flatten]] void maximum(const Patch& patches, Destination output) {
  using Floats = typename Isa::Floats;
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
  for_each_patch<Isa::lanes>(
      patches, output, [](const Patch& patch, Destination y, int64_t index, int64_t count) {
        auto best = formulas::splat<Floats>(-__builtin_inff());
        for_each_pixel(patch, [&](const Source& pixel) {
          best = formulas::larger(load_reals<Isa>(pixel, index, count), best);
        });
        store_reals<Isa>(best, y, index, count);
      });
}

template <class Isa>
[[gnu::flatten]] void average(const Patch& patches, float divisor, Destination output) {
  for_each_patch<Isa::lanes>(
      patches, output, [=](const Patch& patch, Destination y, int64_t index, int64_t count) {
        typename Isa::Floats sum{};
        for_each_pixel(patch,
                       [&](const Source& pixel) { sum += load_reals<Isa>(pixel, index, count); });
        store_reals<Isa>(sum / divisor, y, index, count);
      });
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
[[gnu::flatten]] void blend_rows(const RowBlend& given, Destination y) {
  using Floats = typename Isa::Floats;
  const RowBlend rows = given;
  for_each_vector<Isa::lanes>(rows.length, [=](int64_t index, int64_t count) {
    const auto read = [&](const float* row, int side) {
      return load_up_to<Isa, Floats>(row + side * rows.length + index, count * word_size);
    };
    Floats sum{};
    unrolled<4>([&](int tap) {
      sum += read(tap < 2 ? rows.upper : rows.lower, tap % 2) *
             ((tap < 2 ? rows.upper_share : rows.lower_share) * read(rows.shares, tap % 2));
    });
    store_reals<Isa>(sum, y, index, count);
  });
}

}  // namespace edgewise::kernels::simd
