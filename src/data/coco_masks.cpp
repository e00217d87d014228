#include "data/coco_masks.h"

#include <cmath>

namespace edgewise {
namespace {

using Spot = std::array<int64_t, 2>;

// COCO traces an outline on a grid that is this much finer than the pixels.
constexpr int64_t fineness = 5;

int64_t on_grid(double position) { return static_cast<int64_t>(std::trunc(position + 0.5)); }

/// Every grid point from `from` to `to`. The line is the same in both directions.
void trace(Spot from, Spot to, std::vector<Spot>& path) {
  const int along = std::abs(to[0] - from[0]) >= std::abs(to[1] - from[1]) ? 0 : 1;
  const bool backwards = from[along] > to[along];
  if (backwards) std::swap(from, to);
  const int64_t length = to[along] - from[along];
  const double slope = static_cast<double>(to[1 - along] - from[1 - along]) /
                       static_cast<double>(std::max<int64_t>(length, 1));
  for (int64_t i = 0; i <= length; ++i) {
    const int64_t step = backwards ? length - i : i;
    Spot& spot = path.emplace_back();
    spot[along] = from[along] + step;
    spot[1 - along] =
        on_grid(static_cast<double>(from[1 - along]) + slope * static_cast<double>(step));
  }
}

/// The pixels' numbers at which the outline crosses the middle of a column, in order.
std::vector<int64_t> crossings(const Polygon& outline, ImageSize size) {
  const auto corner = [&](size_t at) {
    static constexpr double far = 1e5;
    const auto fine = [](double value) { return on_grid(fineness * std::clamp(value, -far, far)); };
    return Spot{fine(outline[at % outline.size()]), fine(outline[(at + 1) % outline.size()])};
  };
  std::vector<Spot> path;
  for (size_t at = 0; at < outline.size(); at += 2) trace(corner(at), corner(at + 2), path);
  std::vector<int64_t> found;
  for (size_t i = 1; i < path.size(); ++i) {
    const int64_t x = std::min(path[i][0], path[i - 1][0]) - fineness / 2;
    if (path[i][0] == path[i - 1][0] || x < 0 || x % fineness != 0 || x / fineness >= size.width) {
      continue;
    }
    const int64_t y = std::min(path[i][1], path[i - 1][1]) + fineness / 2;
    found.push_back(x / fineness * size.height + std::clamp<int64_t>(y / fineness, 0, size.height));
  }
  std::sort(found.begin(), found.end());
  return found;
}

}  // namespace

std::array<double, 4> box_around(const Polygon& outline) {
  std::array<double, 4> ends{outline[0], outline[1], outline[0], outline[1]};
  for (size_t i = 0; i < outline.size(); ++i) {
    ends[i % 2] = std::min(ends[i % 2], outline[i]);
    ends[2 + i % 2] = std::max(ends[2 + i % 2], outline[i]);
  }
  return {ends[0], ends[1], ends[2] - ends[0], ends[3] - ends[1]};
}

Polygon corners_of(const Mask& mask) {
  const int64_t height = mask.size().height;
  Polygon corners;
  for (const auto [begin, end] : mask.stretches()) {
    const int64_t left = begin / height;
    const int64_t right = (end - 1) / height;
    for (const int64_t value : {left, left == right ? begin % height : 0, right + 1,
                                left == right ? (end - 1) % height + 1 : height}) {
      corners.push_back(static_cast<double>(value));
    }
  }
  return corners;
}

Mask resized(const Mask& mask, ImageSize size) {
  const auto [width, height] = mask.size();
  Mask result(size);
  auto first = mask.stretches().begin();
  const auto last = mask.stretches().end();
  for (int64_t x = 0; x < size.width; ++x) {
    const int64_t top = (2 * x + 1) * width / (2 * size.width) * height;
    // The first pixel of this column whose centre lies at or after that place.
    const auto pixel_at = [&, height = height](int64_t place) {
      const int64_t y = std::clamp<int64_t>(place - top, 0, height);
      return x * size.height + (2 * y * size.height + height - 1) / (2 * height);
    };
    while (first != last && first->end <= top) ++first;
    for (auto stretch = first; stretch != last && stretch->begin < top + height; ++stretch) {
      result.add({pixel_at(stretch->begin), pixel_at(stretch->end)});
    }
  }
  return result;
}

Mask filled(std::span<const Polygon> outlines, ImageSize size) {
  std::vector<Mask::Stretch> stretches;
  for (const Polygon& outline : outlines) {
    const std::vector<int64_t> ends = crossings(outline, size);
    for (size_t i = 1; i < ends.size(); i += 2) stretches.push_back({ends[i - 1], ends[i]});
  }
  std::sort(stretches.begin(), stretches.end(),
            [](const Mask::Stretch& a, const Mask::Stretch& b) { return a.begin < b.begin; });
  Mask mask(size);
  for (const Mask::Stretch& stretch : stretches) mask.add(stretch);
  return mask;
}

}  // namespace edgewise
