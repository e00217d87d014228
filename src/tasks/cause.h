#pragma once

#include <array>
#include <string>

namespace edgewise {

/// Scripts rely on these names. docs/troubleshooting.md describes each.
enum class Fault {
  color_order,
  range,
  mean_std,
  offset_128,
  resize,
  input_layout,
  yuv_range,
  class_count,
  class_numbers,
  sigmoid_missing,
  sigmoid_twice,
  output_layout,
  letterbox,
  anchors,
  strides,
  normalized_boxes,
  box_format,
  quantization,
  unexplained
};
constexpr auto names(Fault) {
  return std::array{"color-order",   "range",           "mean-std",      "offset-128",
                    "resize",        "input-layout",    "yuv-range",     "class-count",
                    "class-numbers", "sigmoid-missing", "sigmoid-twice", "output-layout",
                    "letterbox",     "anchors",         "strides",       "normalized-boxes",
                    "box-format",    "quantization",    "unexplained"};
}

struct Cause {
  Fault fault = Fault::unexplained;
  std::string message;
  std::string evidence;
  std::string remedy;

  static void fields(auto& self, auto&& field) {
    field("cause", self.fault);
    field("message", self.message);
    field("evidence", self.evidence);
    field("remedy", self.remedy);
  }
};

}  // namespace edgewise
