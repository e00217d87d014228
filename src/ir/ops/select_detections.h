#pragma once

#include "ir/ops/common.h"

namespace edgewise {

/// The suppression that ends TFLite's SSD models. Inputs: corners [N,4] and scores [N,classes].
/// Gives a row for each detection, best first: four corners, class, score and 1. Unused rows are 0.
struct SelectDetections {
  static constexpr std::string_view name = "select_detections";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .host_only = true};
  static constexpr int64_t row_length = 7;

  int32_t max_detections = 0;
  float score_threshold = 0;
  float iou_threshold = 0;
  /// With 0, each box counts with its best class, and boxes of all classes suppress each other.
  /// Otherwise each class is suppressed on its own and keeps at most this many.
  int32_t max_per_class = 0;

  static void fields(auto& self, auto&& field) {
    field("max_detections", self.max_detections);
    field("score_threshold", self.score_threshold);
    field("iou_threshold", self.iou_threshold);
    field("max_per_class", self.max_per_class);
  }

  Type infer(Types in) const {
    for (const Type& type : in) require_float(type);
    const auto [boxes, classes] = in[1].shape.as<2>();
    require(in[0].shape == Shape{boxes, 4} && classes > 0 && max_per_class >= 0, "boxes of shape ",
            in[0].shape, " do not fit scores of shape ", in[1].shape);
    return Type::float32({max_detections, row_length});
  }

  void evaluate(Inputs in, View output) const;
};

}  // namespace edgewise
