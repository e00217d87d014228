#pragma once

#include <cstdint>
#include <vector>

#include "tensor/preprocessing.h"
#include "tensor/tensor.h"

namespace edgewise {

struct ImageSize {
  int64_t width = 0;
  int64_t height = 0;

  bool operator==(const ImageSize& other) const = default;
};

/// Rows of 8-bit red, green and blue.
struct Image {
  int64_t width = 0;
  int64_t height = 0;
  std::vector<uint8_t> rgb;

  ImageSize size() const { return {width, height}; }
};

/// Where one axis of an image lies in a model's input.
struct Span {
  int64_t original = 0;  ///< The image's size.
  int64_t scaled = 0;    ///< Its size after resizing.
  int64_t offset = 0;    ///< Where it starts in the input; negative when it is cropped.

  /// The image's pixels in one of the input.
  float zoom() const { return static_cast<float>(original) / static_cast<float>(scaled); }
  /// From an input coordinate to the image's, clipped to the image.
  float to_image(float coordinate) const;
};

struct Placement {
  Span x;
  Span y;
};

/// Needs the input's preprocessing.
Placement place(ImageSize image, const Port& input);

/// Which of the input's `smaller_shapes` is the first to hold the image, if any.
std::optional<size_t> smaller_shape_for(ImageSize image, const Port& input);

/// For an input whose integers stand for real numbers, that is its zero point.
void fill_with_zeros(View values, const Port& input);

/// The elements of an input that has `measures`, for what is placed in the input `image`.
void fill_measures(View values, std::span<const Measure> measures, const Port& image,
                   const std::optional<Placement>& placement);

}  // namespace edgewise
