#pragma once

#include "decode/findings.h"

namespace edgewise::hailo {

/// Collects the boxes of Hailo's NMS, in the pixels of an input of that size. Methods throw Invalid
/// for another form.
class BoxReader {
 public:
  /// y_min, x_min, y_max and x_max in 0..1, then the score.
  static constexpr int64_t box_values = 5;

  BoxReader(int32_t classes, ImageSize input) : classes_(classes), input_(input) {}

  void read_by_class(std::span<const float> numbers);
  void read_by_score(std::string_view bytes);
  /// Its values lie `step` apart.
  void add(int32_t class_index, const float* box, int64_t step);

  static void expect(bool condition) { require(condition, "its boxes are in another form"); }

  /// Best first.
  std::vector<Detection> take();

 private:
  int32_t classes_;
  ImageSize input_;
  std::vector<Detection> found_;
};

}  // namespace edgewise::hailo
