#pragma once

#include "ir/builder.h"

// Models that arrive quantized. Importers state what they compute on real numbers, marking each
// rounding with `fake_quantize`; quantize/kept_scales.h turns the marks into integer tensors.

namespace edgewise {

/// An integer q of `dtype`, int8 or uint8, stands for `(q - zero_point) * scale`.
struct Levels {
  DType dtype = DType::uint8;
  float scale = 1;
  int32_t zero_point = 0;

  bool operator==(const Levels& other) const = default;
};

/// The real numbers `x`, each moved to the nearest level.
ValueId rounded_to(Builder& b, ValueId x, const Levels& levels);

/// Real numbers that already lie on the levels, as integers.
ValueId integers_of(Builder& b, ValueId x, const Levels& levels);

/// What the integers `q` stand for.
ValueId reals_of(Builder& b, ValueId q, const Levels& levels);

}  // namespace edgewise
