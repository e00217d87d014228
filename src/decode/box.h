#pragma once

#include <array>

namespace edgewise {

/// Left, top, right, bottom.
using Box = std::array<float, 4>;

/// Centre, width, height, and the angle in radians from the x axis towards the y axis.
using RotatedBox = std::array<float, 5>;

using Point = std::array<float, 2>;

/// How four numbers spell a box.
struct BoxFormat {
  bool corners = false;  ///< Two corners, not centre and size.
  bool y_first = false;
  Point unit{1, 1};  ///< In pixels: 1, or the input's size for boxes in 0..1.

  Box box(const std::array<float, 4>& numbers) const;
  bool operator==(const BoxFormat& other) const = default;

  static void fields(auto& self, auto&& field) {
    field("corners", self.corners);
    field("y_first", self.y_first);
    field("unit", self.unit);
  }
};

/// In order around the box.
std::array<Point, 4> corners_of(const RotatedBox& box);
Box enclosing(const RotatedBox& box);

/// Intersection over union; 0 if either is empty.
float overlap(const Box& a, const Box& b);
float overlap(const RotatedBox& a, const RotatedBox& b);

/// The normal distribution with a rotated box's mean and covariance.
struct Gaussian {
  explicit Gaussian(const RotatedBox& box);

  double x, y, xx, yy, xy;
  double spread;  ///< The root of the covariance's determinant.
};

/// ProbIoU: 1 less the Hellinger distance. Ultralytics suppresses rotated boxes by it.
float overlap(const Gaussian& a, const Gaussian& b);

}  // namespace edgewise
