#pragma once

#include "ir/ops/resize.h"

namespace edgewise {

/// What lies beyond an image. The spellings are ONNX's.
enum class Surround { zeros, border, reflection };
constexpr auto names(Surround) { return std::array{"zeros", "border", "reflection"}; }

/// Inputs: images [N,C,H,W], and a grid [N,h,w,2] of points (x, y) to read them at. Gives
/// [N,C,h,w]. An image spans -1 to 1.
struct GridSample {
  static constexpr std::string_view name = "grid_sample";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .host_only = true};

  Interpolation interpolation = Interpolation::linear;
  Surround surround = Surround::zeros;
  bool aligns_corners = false;  ///< -1 and 1 are the outer pixels' centres, not their edges.
  bool channels_last = false;   ///< In the images and the result, as the runtime has them.

  static void fields(auto& self, auto&& field) {
    field("interpolation", self.interpolation);
    field("surround", self.surround);
    field("aligns_corners", self.aligns_corners);
    field("channels_last", self.channels_last);
  }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

}  // namespace edgewise
