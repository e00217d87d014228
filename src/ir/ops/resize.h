#pragma once

#include <cmath>

#include "ir/ops/common.h"

namespace edgewise {

// The choices and their spellings are ONNX's.
enum class Interpolation { nearest, linear, cubic };
constexpr auto names(Interpolation) { return std::array{"nearest", "linear", "cubic"}; }

enum class Coordinates {
  half_pixel,
  pytorch_half_pixel,
  align_corners,
  asymmetric,
  tf_half_pixel_for_nn,
  half_pixel_symmetric
};
constexpr auto names(Coordinates) {
  return std::array{"half_pixel", "pytorch_half_pixel",   "align_corners",
                    "asymmetric", "tf_half_pixel_for_nn", "half_pixel_symmetric"};
}

enum class Rounding { round_prefer_floor, round_prefer_ceil, floor, ceil };
constexpr auto names(Rounding) {
  return std::array{"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"};
}

/// Keys' kernel with the coefficient `a`, at a distance `d` of at most 2.
inline float cubic_weight(float d, float a) {
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : a * (((d - 5) * d + 8) * d - 4);
}

/// Resamples height (axis 0 here) and width (axis 1).
struct Resize {
  static constexpr std::string_view name = "resize";
  static constexpr Traits traits{.spatial = true};

  std::array<int32_t, 2> sizes{};
  std::array<float, 2>
      scales{};  ///< What coordinates divide by; not always the ratio of the sizes.
  Interpolation interpolation = Interpolation::nearest;
  Coordinates coordinates = Coordinates::asymmetric;
  Rounding rounding = Rounding::floor;
  float cubic_coefficient = -0.75F;
  bool excludes_outside = false;  ///< Taps beyond the border get no weight; else they repeat it.

  static void fields(auto& self, auto&& field) {
    field("sizes", self.sizes);
    field("scales", self.scales);
    field("interpolation", self.interpolation);
    field("coordinates", self.coordinates);
    field("rounding", self.rounding);
    field("cubic_coefficient", self.cubic_coefficient);
    field("excludes_outside", self.excludes_outside);
  }

  /// The input positions that one output position reads along an axis.
  struct Taps {
    static constexpr int most = 4;
    int count = 0;
    std::array<int64_t, most> index{};
    std::array<float, most> weight{};
  };

  Taps taps(int axis, int64_t position, int64_t in_size) const {
    const auto last = static_cast<float>(in_size - 1);
    float x = source(axis, static_cast<float>(position), last);
    Taps result;
    const auto add = [&](float at, float weight) {
      result.index[result.count] =
          std::min(static_cast<int64_t>(std::clamp(at, 0.0F, last)), in_size - 1);
      result.weight[result.count++] = weight;
    };
    if (interpolation == Interpolation::nearest) {
      add(nearest(x), 1);
    } else if (interpolation == Interpolation::linear) {
      x = std::clamp(x, 0.0F, last);
      add(std::floor(x), 1 - (x - std::floor(x)));
      add(std::floor(x) + 1, x - std::floor(x));
    } else {
      float total = 0;
      for (const float step : {-1.0F, 0.0F, 1.0F, 2.0F}) {
        const float at = std::floor(x) + step;
        const bool excluded = excludes_outside && (at < 0 || at > last);
        add(at, excluded ? 0 : cubic_weight(std::abs(at - x), cubic_coefficient));
        total += result.weight[result.count - 1];
      }
      for (float& weight : result.weight) weight /= excludes_outside ? total : 1;
    }
    return result;
  }

  /// The weighted sum of the pixels that two axes' taps name in a plane.
  static float blend(const float* plane, int64_t width, const Taps& y, const Taps& x) {
    float sum = 0;
    for (int row = 0; row < y.count; ++row) {
      for (int column = 0; column < x.count; ++column) {
        sum += plane[y.index[row] * width + x.index[column]] * (y.weight[row] * x.weight[column]);
      }
    }
    return sum;
  }

  bool keeps_scale() const { return interpolation == Interpolation::nearest; }

  Type infer(Types in) const {
    require_float(in[0]);
    const auto [n, channels, height, width] = in[0].shape.as<4>();
    const auto is_sound = [](float scale) { return scale > 1e-12F && scale < 1e12F; };
    require(height > 0 && width > 0 && is_sound(scales[0]) && is_sound(scales[1]),
            "sizes and scales must be positive and finite");
    return Type::float32({n, channels, sizes[0], sizes[1]});
  }

  void evaluate(Inputs in, View output) const {
    const auto [n, channels, height, width] = in[0].shape().as<4>();
    for (int64_t i = 0; i < output.elements(); ++i) {
      const float* plane = in[0].as<float>() + i / sizes[1] / sizes[0] * height * width;
      const Taps y = taps(0, i / sizes[1] % sizes[0], height);
      const Taps x = taps(1, i % sizes[1], width);
      output.as<float>()[i] =
          keeps_scale() ? plane[y.index[0] * width + x.index[0]] : blend(plane, width, y, x);
    }
  }

  /// Where an output position lies on an input axis whose positions end at `last`.
  float source(int axis, float position, float last) const {
    const bool single = sizes[axis] == 1;
    const float centre = (position + 0.5F) / scales[axis];
    switch (coordinates) {
      case Coordinates::half_pixel: return centre - 0.5F;
      case Coordinates::pytorch_half_pixel: return single ? 0 : centre - 0.5F;
      case Coordinates::align_corners:
        return single ? 0 : position * last / static_cast<float>(sizes[axis] - 1);
      case Coordinates::asymmetric: return position / scales[axis];
      case Coordinates::half_pixel_symmetric:
        return centre - 0.5F + (last + 1 - static_cast<float>(sizes[axis]) / scales[axis]) / 2;
      case Coordinates::tf_half_pixel_for_nn: break;
    }
    return centre;
  }

 private:
  float nearest(float x) const {
    if (rounding == Rounding::round_prefer_floor) return std::ceil(x - 0.5F);
    if (rounding == Rounding::round_prefer_ceil) return std::floor(x + 0.5F);
    return rounding == Rounding::floor ? std::floor(x) : std::ceil(x);
  }
};

}  // namespace edgewise
