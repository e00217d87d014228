#pragma once

#include "ir/ops/common.h"

namespace edgewise {

/// Inputs: images [N,C,H,W], and regions [R,5] as (image, x1, y1, x2, y2). Rounds each region to
/// whole pixels, divides it into bins and takes each one's maximum, or 0. Gives [R,C,rows,columns].
struct RoiPool {
  static constexpr std::string_view name = "roi_pool";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .host_only = true};

  int32_t rows = 1;
  int32_t columns = 1;
  float scale = 1;  ///< From the regions' units to pixels.

  static void fields(auto& self, auto&& field) {
    field("rows", self.rows);
    field("columns", self.columns);
    field("scale", self.scale);
  }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

}  // namespace edgewise
