#pragma once

#include <array>
#include <span>

namespace edgewise {

/// Left, top, right, bottom.
using Box = std::array<float, 4>;

/// Centre, width, height, and the angle in radians from the x axis towards the y axis.
using RotatedBox = std::array<float, 5>;

using Point = std::array<float, 2>;

/// Corners in order around a shape.
using Quad = std::array<Point, 4>;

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

Quad corners_of(const Box& box);
Quad corners_of(const RotatedBox& box);
Box enclosing(const Quad& corners);
inline Box enclosing(const RotatedBox& box) { return enclosing(corners_of(box)); }
/// Clockwise from the upper of the two that lie furthest left.
Quad from_top_left(Quad corners);

float distance(const Point& a, const Point& b);
/// Twice the triangle's area, which is positive if it runs clockwise in an image.
float turn(const Point& a, const Point& b, const Point& c);
float area_of(std::span<const Point> polygon);
/// `convex` runs clockwise.
float shared_area(std::span<const Point> polygon, const Quad& convex);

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
