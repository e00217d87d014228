#pragma once

#include "ir/model.h"

namespace edgewise {

/// Draws results into an image, in a colour for each class.
class Painter {
 public:
  Painter(Image& image, const Description& description);

  void tint(const Mask& mask, int32_t class_index);
  void outline(std::span<const Point> corners, int32_t class_index, bool is_smooth);
  void dot(const Point& centre, int32_t class_index);
  /// The class's name and the score, above `corner` if that is wanted and there is room. Gives the
  /// lower edge.
  int caption(int32_t class_index, float score, const Point& corner, bool above);

 private:
  Image& image_;
  const Description& description_;
  double zoom_;
  int line_;
  bool needs_fonts_;
};

/// With no side longer than that.
Image shrunk(Image image, int64_t longest_side);

}  // namespace edgewise
