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

// The levels of a graph's integer input or output, if it came from `reals_of` or `integers_of`.
std::optional<Quantization> input_levels(const Graph& graph, const Dataflow& flow, ValueId input);
std::optional<Quantization> output_levels(const Graph& graph, const Dataflow& flow, ValueId output);

/// The x of an output that is `integers_of(x)`.
std::optional<ValueId> reals_of_output(const Graph& graph, ValueId output);

}  // namespace edgewise
