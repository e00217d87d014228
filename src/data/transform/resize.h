#pragma once

#include "data/transform/primitives.h"

// Resizing as each of the libraries that people train with does it.

namespace edgewise::transform {

enum class Filter { nearest, lanczos, bilinear, bicubic };  ///< In Pillow's order.
constexpr auto names(Filter) { return std::array{"nearest", "lanczos", "bilinear", "bicubic"}; }

/// Bilinear or bicubic, with no antialiasing. Pixels of uint8 stay so.
Tensor resize_opencv(const Tensor& image, ImageSize size, Filter filter = Filter::bilinear);
/// Positions then follow the factor itself, and not the rounded size.
Tensor zoom_opencv(const Tensor& image, double factor);
/// A point p lands at `factor * p + shift`, on black.
Tensor warp_opencv(const Tensor& image, ImageSize size, double factor, std::array<double, 2> shift);

/// As Pillow, but in floats of any range. With `rounds`, each pass gives whole pixel values.
Tensor resize_antialiased(const Tensor& image, ImageSize size, Filter filter, bool rounds = false);
/// Antialiased, in uint8.
Tensor resize_pillow(const Tensor& image, ImageSize size, Filter filter);

/// A Gaussian where it shrinks, then a spline of that order, within the image's own range.
Tensor resize_skimage(const Tensor& image, ImageSize size, int order);
/// Bilinear, with the corners' centres kept.
Tensor resize_scipy(const Tensor& image, ImageSize size);

}  // namespace edgewise::transform
