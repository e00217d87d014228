#pragma once

#include <cstdint>
#include <vector>

#include "tensor/recipe.h"

namespace edgewise {

struct PictureSize {
  int64_t width = 0;
  int64_t height = 0;

  bool operator==(const PictureSize& other) const = default;
};

/// Rows of 8-bit red, green and blue.
struct Picture {
  int64_t width = 0;
  int64_t height = 0;
  std::vector<uint8_t> rgb;

  PictureSize size() const { return {width, height}; }
};

/// Where one axis of a picture lies in a model's input.
struct Span {
  int64_t original = 0;  ///< The picture's size.
  int64_t scaled = 0;    ///< Its size after resizing.
  int64_t offset = 0;    ///< Where it starts in the input; negative when it is cropped.

  /// The picture's pixels in one of the input.
  float zoom() const { return static_cast<float>(original) / static_cast<float>(scaled); }
  /// From an input coordinate to the picture's, clipped to the picture.
  float to_picture(float coordinate) const;
};

struct Placement {
  Span x;
  Span y;
};

/// Needs the input's recipe.
Placement place(PictureSize picture, const Port& input);

}  // namespace edgewise
