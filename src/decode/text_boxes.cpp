#include "decode/text_boxes.h"

#include <cmath>

#include "decode/blobs.h"
#include "decode/detector.h"
#include "decode/reductions.h"

namespace edgewise {
namespace {

// RapidOCR's defaults.
constexpr float text_pixel = 0.3F;
constexpr float usual_text_score = 0.5F;
constexpr float unclip_ratio = 1.6F;
constexpr int32_t most_lines = 1000;

/// As PaddleOCR casts them, but for the error of a sine.
Quad truncated(Quad corners) {
  for (Point& corner : corners) {
    corner = {std::trunc(corner[0] + 1e-3F), std::trunc(corner[1] + 1e-3F)};
  }
  return corners;
}

/// With the pixels of its outline.
float mean_within(const Tensor& map, const Quad& corners) {
  const auto [height, width] = map.shape().as<2>();
  const Box bounds = enclosing(corners);
  float sum = 0;
  int64_t count = 0;
  for (int64_t y = std::max(std::llrint(bounds[1]), 0LL);
       y <= std::min<int64_t>(std::llrint(bounds[3]), height - 1); ++y) {
    Range reach{HUGE_VALF, -HUGE_VALF};
    for (size_t i = 0; i < corners.size(); ++i) {
      const auto [upper, lower] = std::ranges::minmax(corners[i], corners[(i + 1) % 4], {},
                                                      [](const Point& p) { return p[1]; });
      const float rise = lower[1] - upper[1];
      const float down = static_cast<float>(y) - upper[1];
      if (down < 0 || down > rise) continue;
      for (const float side : {-0.5F, 0.5F}) {
        const float share = rise > 0 ? std::clamp((down + side) / rise, 0.0F, 1.0F) : side + 0.5F;
        const float x = upper[0] + (lower[0] - upper[0]) * share;
        reach = {std::min(reach.low, x), std::max(reach.high, x)};
      }
    }
    const int64_t first = std::clamp<int64_t>(std::llrint(reach.low), 0, width);
    const int64_t end = std::clamp<int64_t>(std::llrint(reach.high) + 1, first, width);
    sum += sum_of(map.values<float>().subspan(y * width + first, end - first));
    count += end - first;
  }
  return sum / static_cast<float>(std::max<int64_t>(count, 1));
}

/// Grows a core back to its line, in whole pixels of the map.
Quad unclipped(const RotatedBox& core, const Quad& corners) {
  const float margin = unclip_ratio * core[2] * core[3] / (2 * (core[2] + core[3]));
  RotatedBox grown = smallest_box({corners.begin(), corners.end()});
  const bool is_level = corners[0][0] == corners[1][0] || corners[0][1] == corners[1][1];
  for (const int side : {2, 3}) grown[side] += 2 * (is_level ? std::round(margin) : margin);
  return corners_of(grown);
}

/// Lines from the top down, and within one from the left.
void sort_for_reading(std::vector<Detection>& found) {
  constexpr float same_line = 10;
  const auto start = [](const Detection& one) { return one.polygon.value()[0]; };
  std::ranges::stable_sort(found, {}, [&](const Detection& one) { return start(one)[1]; });
  for (size_t i = 1; i < found.size(); ++i) {
    for (size_t at = i; at > 0; --at) {
      const Point own = start(found[at]);
      const Point before = start(found[at - 1]);
      if (std::abs(own[1] - before[1]) >= same_line || own[0] >= before[0]) break;
      std::swap(found[at], found[at - 1]);
    }
  }
}

}  // namespace

void TextBoxDecoder::check(std::span<const Shape> heads, Layout layout) const {
  map.check(heads, layout);
}

void TextBoxDecoder::decode(const Decodable& item, const DecodeOptions& options,
                            Findings& findings) const {
  Decodable unplaced = item;
  unplaced.placement.reset();
  const Tensor probabilities = map.values(unplaced, DType::float32);
  const auto [width, height] = map.extent;
  const auto [x, y] = item.placement.value_or(Placement{{width, width, 0}, {height, height, 0}});
  const auto pixel = [](float position, const Span& span) {
    return std::min(std::nearbyint(span.to_image(position)), static_cast<float>(span.original - 1));
  };
  std::vector<Detection> found;
  for (std::vector<Point>& blob : blobs_above(probabilities, text_pixel)) {
    const RotatedBox core = smallest_box(std::move(blob));
    if (std::min(core[2], core[3]) < 3) continue;
    const Quad corners = truncated(corners_of(core));
    const float score = mean_within(probabilities, corners);
    if (!(score >= options.score_threshold.value_or(usual_text_score))) continue;
    Quad polygon = unclipped(core, corners);
    for (Point& corner : polygon) corner = {pixel(corner[0], x), pixel(corner[1], y)};
    polygon = from_top_left(polygon);
    if (std::min(distance(polygon[0], polygon[1]), distance(polygon[0], polygon[3])) < 4) continue;
    found.push_back({.score = score, .box = enclosing(polygon), .polygon = polygon});
  }
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  found.resize(std::min<size_t>(found.size(), options.max_detections.value_or(most_lines)));
  sort_for_reading(found);
  append(findings.detections, found);
}

void TextBoxDecoder::put_findings(Document& json, const Findings& findings, Labels labels) {
  Detector::put_findings(json, findings, labels);
}

std::string TextBoxDecoder::caption(const Findings& findings, Labels) {
  return counted(findings.detections.size(), "line");
}

void TextBoxDecoder::draw(Painter& painter, const Findings& findings) {
  for (const Detection& found : findings.detections) {
    painter.outline(found.polygon.value(), 0);
    if (found.then) painter.write(found.then->caption, 0, found.polygon.value()[0], true);
  }
}

}  // namespace edgewise
