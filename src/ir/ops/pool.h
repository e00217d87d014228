#pragma once

#include <cmath>

#include "ir/ops/common.h"
#include "ir/ops/window.h"
#include "kernels/formulas.h"

namespace edgewise {

enum class Pooling { max, average };
constexpr auto names(Pooling) { return std::array{"max", "average"}; }

struct Pool {
  static constexpr std::string_view name = "pool";
  static constexpr Traits traits{.spatial = true};

  Pooling kind = Pooling::max;
  Window window;
  bool ceil_mode = false;       ///< A last window may hang over the end.
  bool counts_padding = false;  ///< Padding adds to an average's divisor; overhang never does.

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("window", self.window);
    field("ceil_mode", self.ceil_mode);
    field("counts_padding", self.counts_padding);
  }

  /// The taps of one window position that fall on the input.
  struct Taps {
    int64_t first;
    int64_t count;
    int64_t divisor;
  };

  /// Axis 0 is the height and axis 1 the width.
  Taps taps(int axis, int64_t position, int64_t size) const {
    const Slide& slide = axis == 0 ? window.y : window.x;
    const int64_t start = position * slide.stride - slide.pad_before;
    const auto taps_below = [&](int64_t limit) {
      return std::min<int64_t>(slide.kernel,
                               ceil_div(std::max<int64_t>(limit - start, 0), slide.dilation));
    };
    const int64_t count = taps_below(size) - taps_below(0);
    return {count > 0 ? start + taps_below(0) * slide.dilation : 0, count,
            counts_padding ? taps_below(size + slide.pad_after) : count};
  }

  bool keeps_scale() const { return kind == Pooling::max; }

  Type infer(Types in) const {
    require_float(in[0]);
    const auto [n, channels, height, width] = in[0].shape.as<4>();
    return Type::float32({n, channels, positions(window.y, height), positions(window.x, width)});
  }

  void evaluate(Inputs in, View output) const {
    const auto [n, channels, height, width] = in[0].shape().as<4>();
    const int64_t out_height = output.shape()[2];
    const int64_t out_width = output.shape()[3];
    for (int64_t i = 0; i < output.elements(); ++i) {
      const float* plane = in[0].as<float>() + i / (out_height * out_width) * height * width;
      const Taps y = taps(0, i / out_width % out_height, height);
      const Taps x = taps(1, i % out_width, width);
      float best = -HUGE_VALF;
      float sum = 0;
      for (int64_t row = 0; row < y.count; ++row) {
        for (int64_t column = 0; column < x.count; ++column) {
          const float value = plane[(y.first + row * window.y.dilation) * width + x.first +
                                    column * window.x.dilation];
          best = formulas::larger(value, best);
          sum += value;
        }
      }
      output.as<float>()[i] =
          kind == Pooling::max ? best : sum / static_cast<float>(y.divisor * x.divisor);
    }
  }

  /// How many windows fit along an axis of `size`.
  int64_t positions(Slide slide, int64_t size) const {
    if (!ceil_mode) return slide.positions(size);
    const int64_t count = slide.positions(size + slide.stride - 1);
    const bool last_starts_in_padding = (count - 1) * slide.stride >= size + slide.pad_before;
    return last_starts_in_padding ? count - 1 : count;
  }
};

}  // namespace edgewise
