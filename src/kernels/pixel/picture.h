#pragma once

#include <cstdint>
#include <vector>

#include "tensor/recipe.h"
#include "tensor/tensor.h"

namespace edgewise {

/// Rows of 8-bit red, green and blue.
struct Picture {
  int64_t width = 0;
  int64_t height = 0;
  std::vector<uint8_t> rgb;
};

/// Where one axis of a picture lies in a model's input.
struct Span {
  int64_t original = 0;  ///< The picture's size.
  int64_t scaled = 0;    ///< Its size after resizing.
  int64_t offset = 0;    ///< Where it starts in the input; negative when it is cropped.

  /// From an input coordinate to the picture's, clipped to the picture.
  float to_picture(float coordinate) const;
};

struct Placement {
  Span x;
  Span y;
};

Placement place(const Picture& picture, const Port& input);

/// Applies the input's recipe and gives float32 in the shape of one item. Resizing is bilinear with
/// half-pixel centres and no antialiasing, rounded to whole pixel values.
Tensor preprocess(const Picture& picture, const Port& input);

}  // namespace edgewise
