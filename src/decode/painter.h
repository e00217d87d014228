#pragma once

#include <functional>

#include "decode/findings.h"
#include "kernels/pixel/frame.h"

namespace edgewise {

/// Rows of how much ink covers each pixel.
struct Lettering {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> ink = std::vector<uint8_t>(static_cast<size_t>(width) * height);
};

/// Writes a class's name, unless its index is negative, between `before` and `after`. `zoom` is 1
/// for an image of 640 pixels.
using Letterer = std::function<Lettering(int32_t class_index, const std::string& before,
                                         const std::string& after, double zoom)>;

/// In capitals of 3 by 5 dots, for a board without fonts. What is not ASCII stays blank.
Lettering dotted(std::string_view text, double zoom);

/// Draws results into a frame of any format, in a colour for each class.
class Painter {
 public:
  /// The frame's memory must be writable.
  Painter(const Frame& frame, const Letterer& letterer);

  static Pixel rgb_of(int32_t class_index);
  ImageSize size() const { return frame_.size(); }

  struct Tint {
    Pixel rgb;
    float opacity;
  };
  using Tints = std::array<Tint, 256>;
  /// From the top left corner on, gives each pixel the tint of its byte.
  void overlay(const Tensor& levels, const Tints& tints);
  void tint(const Mask& mask, int32_t class_index);
  void outline(std::span<const Point> corners, int32_t class_index);
  void dot(const Point& centre, int32_t class_index);
  /// The track, the class's name and the score, above `corner` if that is wanted and there is room.
  /// Gives the lower edge.
  int64_t caption(int32_t class_index, float score, std::optional<int64_t> track,
                  const Point& corner, bool above);
  /// Likewise for any text.
  void write(const std::string& text, int32_t class_index, const Point& corner, bool above);

 private:
  using Colour = std::array<uint8_t, 3>;  ///< In the frame's components.

  Colour colour_of(const Pixel& rgb) const;
  Colour colour_of(int32_t class_index) const { return colour_of(rgb_of(class_index)); }
  int64_t stamp(const Lettering& words, int32_t class_index, const Point& corner, bool above);
  void fill(int64_t left, int64_t top, int64_t width, int64_t height, const Colour& colour);
  /// `share` is in 256ths. Of pixels that share a value, only the first changes it.
  void blend(int64_t x, int64_t y, const Colour& colour, int share);
  void line(const Point& from, const Point& to, const Colour& colour);
  void disc(int64_t x, int64_t y, int64_t radius, const Colour& colour);

  Frame frame_;
  const Letterer& letterer_;
  double zoom_;
  int64_t line_;
};

}  // namespace edgewise
