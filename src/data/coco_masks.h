#pragma once

#include "decode/mask.h"

namespace edgewise {

/// A polygon's corners: x, y, x, y and so on.
using Polygon = std::vector<double>;

inline Polygon as_polygon(const Quad& corners) {
  Polygon outline;
  for (const Point& corner : corners) outline.insert(outline.end(), corner.begin(), corner.end());
  return outline;
}

/// Left, top, width and height. The outline has at least one corner.
std::array<double, 4> box_around(const Polygon& outline);
/// Some corners of the mask's pixels, the outermost among them.
Polygon corners_of(const Mask& mask);

/// By the nearest pixel.
Mask resized(const Mask& mask, ImageSize size);

/// The pixels that COCO counts as inside any of the outlines.
Mask filled(std::span<const Polygon> outlines, ImageSize size);

}  // namespace edgewise
