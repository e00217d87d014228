#pragma once

#include "ir/ops/common.h"
#include "ir/ops/window.h"

namespace edgewise {

/// Inputs as for Conv, with weights [M,C/groups,kh,kw] too, so that rewrites of filters serve both.
/// Padding is cropped from the output; a negative `pad_after` extends it.
struct ConvTranspose {
  static constexpr std::string_view name = "conv_transpose";
  static constexpr Traits traits{.min_inputs = 3, .max_inputs = 3};

  Window window;
  int32_t groups = 1;

  static void fields(auto& self, auto&& field) {
    field("window", self.window);
    field("groups", self.groups);
  }

  int64_t macs(Types in, const Type& /*output*/) const {
    return in[0].elements() * (in[1].shape[0] / groups) * window.taps();
  }

  Type infer(Types in) const {
    for (const Type& type : in) require_float(type);
    const auto [n, channels, height, width] = in[0].shape.as<4>();
    const int64_t filters = in[2].elements();
    require(groups > 0 && channels % groups == 0 && filters % groups == 0 &&
                in[1].shape == Shape{filters, channels / groups, window.y.kernel, window.x.kernel},
            "the weights and bias do not fit an input of shape ", in[0].shape);
    const auto size = [](const Slide& slide, int64_t from) {
      slide.check();
      require(slide.pad_before >= 0, "padding must not be negative");
      return (from - 1) * slide.stride + slide.extent() - slide.pad_before - slide.pad_after;
    };
    return Type::float32({n, filters, size(window.y, height), size(window.x, width)});
  }

  void evaluate(Inputs in, View output) const {
    const auto [n, filters, height, width] = output.shape().as<4>();
    const int64_t planes = in[1].shape()[1];
    const int64_t in_height = in[0].shape()[2];
    const int64_t in_width = in[0].shape()[3];
    // The input position that reaches output position `at` through `tap`, or -1.
    const auto source = [](const Slide& slide, int64_t at, int64_t tap, int64_t size) {
      const int64_t spread = at + slide.pad_before - tap * slide.dilation;
      const bool hits = spread >= 0 && spread % slide.stride == 0 && spread / slide.stride < size;
      return hits ? spread / slide.stride : -1;
    };
    for (int64_t i = 0; i < output.elements(); ++i) {
      const int64_t filter = i / (height * width) % filters;
      const int64_t first_plane = i / (height * width) / (filters / groups) * planes;
      float sum = in[2].as<float>()[filter];
      for (int64_t tap = 0; tap < window.taps(); ++tap) {
        const int64_t y = source(window.y, i / width % height, tap / window.x.kernel, in_height);
        const int64_t x = source(window.x, i % width, tap % window.x.kernel, in_width);
        for (int64_t plane = 0; plane < planes && y >= 0 && x >= 0; ++plane) {
          sum += in[0].as<float>()[((first_plane + plane) * in_height + y) * in_width + x] *
                 in[1].as<float>()[(filter * planes + plane) * window.taps() + tap];
        }
      }
      output.as<float>()[i] = sum;
    }
  }
};

}  // namespace edgewise
