#pragma once

#include "ir/ops/pool.h"

namespace edgewise {

/// Inputs: images [N,C,H,W], regions [R,4] as (x1, y1, x2, y2), and each region's image [R].
/// Divides each region into bins and pools bilinear samples from each. Gives [R,C,rows,columns].
struct RoiAlign {
  static constexpr std::string_view name = "roi_align";
  static constexpr Traits traits{.min_inputs = 3, .max_inputs = 3, .host_only = true};

  Pooling pooling = Pooling::average;  ///< As in ONNX, `max` takes the largest weighted tap.
  int32_t rows = 1;
  int32_t columns = 1;
  int32_t samples = 0;     ///< Along each side of a bin. With 0, one for each pixel that it spans.
  float scale = 1;         ///< From the regions' units to pixels.
  bool half_pixel = true;  ///< Else pixels' centres are whole numbers, and a region spans one.

  static void fields(auto& self, auto&& field) {
    field("pooling", self.pooling);
    field("rows", self.rows);
    field("columns", self.columns);
    field("samples", self.samples);
    field("scale", self.scale);
    field("half_pixel", self.half_pixel);
  }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

}  // namespace edgewise
