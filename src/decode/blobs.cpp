#include "decode/blobs.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace edgewise {
namespace {

struct Run {
  int32_t y, first, last;
};

void add_runs(std::span<const uint8_t> row, int32_t y, std::vector<Run>& runs) {
  const auto width = static_cast<int32_t>(row.size());
  const auto next = [&](int32_t from, int value) {
    const void* found = std::memchr(row.data() + from, value, width - from);
    return found != nullptr ? static_cast<int32_t>(static_cast<const uint8_t*>(found) - row.data())
                            : width;
  };
  for (int32_t x = next(0, 1); x < width;) {
    const int32_t end = next(x, 0);
    runs.push_back({y, x, std::min(end, width - 1)});
    x = next(end, 1);
  }
}

/// Andrew's monotone chain.
std::vector<Point> hull_of(std::vector<Point> points) {
  std::ranges::sort(points);
  std::vector<Point> hull;
  for (int side = 0; side < 2; ++side) {
    const size_t start = hull.size();
    for (const Point& point : points) {
      while (hull.size() >= start + 2 && turn(hull[hull.size() - 2], hull.back(), point) <= 0) {
        hull.pop_back();
      }
      hull.push_back(point);
    }
    std::ranges::reverse(points);
  }
  return hull;
}

}  // namespace

std::vector<std::vector<Point>> blobs_above(const Tensor& map, float floor) {
  const auto [height, width] = map.shape().as<2>();
  std::vector<Run> runs;
  std::vector<uint8_t> marks(width);
  for (int32_t y = 0; y < height; ++y) {
    const float* row = map.view().as<float>() + y * width;
    std::transform(row, row + width, y > 0 ? row - width : row, marks.begin(),
                   [floor](float own, float above) {
                     return static_cast<uint8_t>(std::max(own, above) > floor);
                   });
    add_runs(marks, y, runs);
  }
  std::vector<size_t> parents(runs.size());
  std::iota(parents.begin(), parents.end(), 0);
  const auto root = [&](size_t at) {
    while (parents[at] != at) at = parents[at] = parents[parents[at]];
    return at;
  };
  // Runs touch across corners too, and one may touch the run before it in its own row.
  for (size_t at = 0, above = 0; at < runs.size(); ++at) {
    const auto [y, first, last] = runs[at];
    while (std::pair(runs[above].y, runs[above].last + 1) < std::pair(y - 1, first)) ++above;
    for (size_t other = above; runs[other].y < y && runs[other].first <= last + 1; ++other) {
      parents[root(other)] = root(at);
    }
    if (at > 0 && runs[at - 1].y == y && runs[at - 1].last + 1 >= first) {
      parents[root(at - 1)] = root(at);
    }
  }
  std::vector<std::vector<Point>> blobs(runs.size());
  for (size_t at = 0; at < runs.size(); ++at) {
    for (const int32_t x : {runs[at].first, runs[at].last}) {
      blobs[root(at)].push_back({static_cast<float>(x), static_cast<float>(runs[at].y)});
    }
  }
  std::erase(blobs, std::vector<Point>());
  return blobs;
}

/// One of its sides lies along an edge of the hull.
RotatedBox smallest_box(std::vector<Point> points) {
  const std::vector<Point> hull = hull_of(std::move(points));
  RotatedBox best{hull[0][0], hull[0][1], 0, 0, 0};
  float least = HUGE_VALF;
  for (size_t i = 1; i < hull.size(); ++i) {
    const float length = distance(hull[i - 1], hull[i]);
    if (length == 0) continue;
    const float cosine = (hull[i][0] - hull[i - 1][0]) / length;
    const float sine = (hull[i][1] - hull[i - 1][1]) / length;
    Box span{HUGE_VALF, HUGE_VALF, -HUGE_VALF, -HUGE_VALF};
    for (const auto [x, y] : hull) {
      const float along = x * cosine + y * sine;
      const float across = y * cosine - x * sine;
      span = {std::min(span[0], along), std::min(span[1], across), std::max(span[2], along),
              std::max(span[3], across)};
    }
    const float area = (span[2] - span[0]) * (span[3] - span[1]);
    if (area >= least) continue;
    least = area;
    const float along = (span[0] + span[2]) / 2;
    const float across = (span[1] + span[3]) / 2;
    best = {along * cosine - across * sine, along * sine + across * cosine, span[2] - span[0],
            span[3] - span[1], std::atan2(sine, cosine)};
  }
  return best;
}

}  // namespace edgewise
