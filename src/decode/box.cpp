#include "decode/box.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace edgewise {
namespace {

float area(const Box& box) {
  return std::max(box[2] - box[0], 0.0F) * std::max(box[3] - box[1], 0.0F);
}

/// The part of a polygon on the inner side of the edge from `a` to `b`.
std::vector<Point> clipped(const std::vector<Point>& polygon, const Point& a, const Point& b) {
  std::vector<Point> inside;
  for (size_t i = 0; i < polygon.size(); ++i) {
    const Point& from = polygon[i];
    const Point& to = polygon[(i + 1) % polygon.size()];
    const float here = turn(a, b, from);
    const float there = turn(a, b, to);
    if (here >= 0) inside.push_back(from);
    if ((here >= 0) == (there >= 0)) continue;
    const float t = here / (here - there);
    inside.push_back({from[0] + t * (to[0] - from[0]), from[1] + t * (to[1] - from[1])});
  }
  return inside;
}

}  // namespace

Box BoxFormat::box(const std::array<float, 4>& numbers) const {
  Box result{};
  for (size_t axis = 0; axis < 2; ++axis) {
    const size_t own = y_first ? 1 - axis : axis;
    const float first = numbers[own] * unit[axis];
    const float second = numbers[own + 2] * unit[axis];
    result[axis] = corners ? first : first - second / 2;
    result[axis + 2] = corners ? second : first + second / 2;
  }
  return result;
}

Quad corners_of(const Box& box) {
  const auto [left, top, right, bottom] = box;
  return {{{left, top}, {right, top}, {right, bottom}, {left, bottom}}};
}

Quad corners_of(const RotatedBox& box) {
  const auto corner = [&](float along, float across) {
    const float x = along * box[2] / 2;
    const float y = across * box[3] / 2;
    return Point{box[0] + x * std::cos(box[4]) - y * std::sin(box[4]),
                 box[1] + x * std::sin(box[4]) + y * std::cos(box[4])};
  };
  return {corner(-1, -1), corner(1, -1), corner(1, 1), corner(-1, 1)};
}

Quad from_top_left(Quad corners) {
  std::ranges::sort(corners);
  if (corners[0][1] > corners[1][1]) std::swap(corners[0], corners[1]);
  if (corners[2][1] > corners[3][1]) std::swap(corners[2], corners[3]);
  return {corners[0], corners[2], corners[3], corners[1]};
}

float distance(const Point& a, const Point& b) {
  return std::sqrt((a[0] - b[0]) * (a[0] - b[0]) + (a[1] - b[1]) * (a[1] - b[1]));
}

float turn(const Point& a, const Point& b, const Point& c) {
  return (b[0] - a[0]) * (c[1] - a[1]) - (b[1] - a[1]) * (c[0] - a[0]);
}

float area_of(std::span<const Point> polygon) {
  float sum = 0;
  for (size_t i = 2; i < polygon.size(); ++i) {
    sum += turn(polygon[0], polygon[i - 1], polygon[i]) / 2;
  }
  return std::abs(sum);
}

float shared_area(std::span<const Point> polygon, const Quad& convex) {
  std::vector<Point> common(polygon.begin(), polygon.end());
  for (size_t i = 0; i < convex.size(); ++i) {
    common = clipped(common, convex[i], convex[(i + 1) % convex.size()]);
  }
  return area_of(common);
}

Box enclosing(const Quad& corners) {
  Box bounds{corners[0][0], corners[0][1], corners[0][0], corners[0][1]};
  for (const auto& [x, y] : corners) {
    bounds = {std::min(bounds[0], x), std::min(bounds[1], y), std::max(bounds[2], x),
              std::max(bounds[3], y)};
  }
  return bounds;
}

float overlap(const Box& a, const Box& b) {
  const float shared = area(
      {std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
  return shared > 0 ? shared / (area(a) + area(b) - shared) : 0;
}

float overlap(const RotatedBox& a, const RotatedBox& b) {
  if (std::min({a[2], a[3], b[2], b[3]}) <= 0) return 0;
  const float shared = shared_area(corners_of(a), corners_of(b));
  return std::min(shared / (a[2] * a[3] + b[2] * b[3] - shared), 1.0F);
}

Gaussian::Gaussian(const RotatedBox& box) : x(box[0]), y(box[1]) {
  const double along = box[2] * box[2] / 12.0;
  const double across = box[3] * box[3] / 12.0;
  const double cosine = std::cos(box[4]);
  const double sine = std::sin(box[4]);
  xx = along * cosine * cosine + across * sine * sine;
  yy = along * sine * sine + across * cosine * cosine;
  xy = (along - across) * cosine * sine;
  spread = std::sqrt(along * across);
}

float overlap(const Gaussian& a, const Gaussian& b) {
  const double xx = a.xx + b.xx;
  const double yy = a.yy + b.yy;
  const double xy = a.xy + b.xy;
  const double determinant = xx * yy - xy * xy;
  const double dx = a.x - b.x;
  const double dy = a.y - b.y;
  const double apart = (xx * dy * dy + yy * dx * dx - 2 * xy * dx * dy) / determinant / 4;
  constexpr double far = 17;  // The result would round to 0.
  if (!(apart < far && a.spread * b.spread > 0)) return 0;
  const double likeness = std::exp(-apart) * std::sqrt(4 * a.spread * b.spread / determinant);
  return static_cast<float>(1 - std::sqrt(std::max(1 - likeness, 0.0)));
}

}  // namespace edgewise
