#pragma once

#include <cmath>

#include "ir/ops/common.h"
#include "kernels/reference/scalar.h"

namespace edgewise {

struct Softmax {
  static constexpr std::string_view name = "softmax";
  static constexpr Traits traits{};

  int64_t axis = 0;

  static void fields(auto& self, auto&& field) { field("axis", self.axis); }

  Softmax reordered(const Permutation& order) const { return {inverse(order)[axis]}; }

  Type infer(Types in) const {
    require_float(in[0]);
    check_axis(axis, in[0].shape);
    return in[0];
  }

  void evaluate(Inputs in, View output) const {
    const auto [outer, size, inner] = AroundAxis(output.shape(), axis);
    for (int64_t line = 0; line < outer * inner; ++line) {
      const int64_t first = line / inner * size * inner + line % inner;
      const float* x = in[0].as<float>() + first;
      float* y = output.as<float>() + first;
      float peak = -HUGE_VALF;
      for (int64_t i = 0; i < size; ++i) peak = std::max(peak, x[i * inner]);
      float total = 0;
      for (int64_t i = 0; i < size; ++i) total += y[i * inner] = scalar::exp(x[i * inner] - peak);
      for (int64_t i = 0; i < size; ++i) y[i * inner] /= total;
    }
  }

  /// The step of the integer form's exponentials, which are uint16 and so add up exactly.
  static constexpr float exponential_step = 1.0F / UINT16_MAX;

  void evaluate_levels(Inputs in, View output) const {
    const auto [outer, size, inner] = AroundAxis(output.shape(), axis);
    const float scale = in[0].type().quantization->scale();
    for (int64_t line = 0; line < outer * inner; ++line) {
      const int64_t first = line / inner * size * inner + line % inner;
      const uint16_t* x = in[0].as<uint16_t>() + first;
      float* y = output.as<float>() + first;
      uint16_t peak = 0;
      for (int64_t i = 0; i < size; ++i) peak = std::max(peak, x[i * inner]);
      int64_t total = 0;
      for (int64_t i = 0; i < size; ++i) {
        const float exponential = scalar::exp(scalar::dequantize(x[i * inner], scale, peak));
        const int32_t level = scalar::quantize(exponential, exponential_step, 0, UINT16_MAX);
        y[i * inner] = static_cast<float>(level);
        total += level;
      }
      for (int64_t i = 0; i < size; ++i) y[i * inner] *= 1 / static_cast<float>(total);
    }
  }
};

}  // namespace edgewise
