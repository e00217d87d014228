#include "tasks/detect/heads/head_map.h"

#include <cmath>
#include <map>

namespace edgewise {
namespace {

auto kind_of(const Detector& d) {
  return std::tie(d.task, d.classes, d.box_coding, d.reg_max, d.variances, d.y_first, d.scoring,
                  d.masks, d.keypoints, d.angle);
}

}  // namespace

HeadMap HeadMap::whole(ValueId value, const Shape& shape) {
  return {value, shape[1], shape[2], shape[3], Strip::in_map({}, 0, shape)};
}

int64_t HeadMap::per_anchor(int64_t count) const {
  if (anchors > 0) return anchors == count ? channels : 0;
  return channels % count == 0 ? channels / count : 0;
}

Strip HeadMap::strip(Role role, int64_t channel, int64_t anchor_count) const {
  Strip result = place;
  result.role = role;
  result.head = value;
  result.first += channel * place.channel_step;
  if (anchors == 0 && anchor_count > 1) {
    result.anchor_step = per_anchor(anchor_count) * place.channel_step;
  }
  return result;
}

Grid Scale::grid(int64_t anchors, float offset) const {
  const auto step = static_cast<float>(stride);
  return {static_cast<int32_t>(maps[0].height),
          static_cast<int32_t>(maps[0].width),
          static_cast<int32_t>(anchors),
          {step, step},
          {offset, offset},
          {}};
}

std::vector<Scale> group_by_scale(std::span<const HeadMap> maps, InputSize input) {
  std::map<std::pair<int64_t, int64_t>, Scale, std::greater<>> by_size;
  for (const HeadMap& map : maps) {
    Scale& scale = by_size[{map.height, map.width}];
    // The longer side tells more. Where the stride does not divide it, each halving has rounded.
    const int64_t pixels = input[map.width > map.height ? 0 : 1];
    const int64_t cells = std::max(map.width, map.height);
    const double ratio = static_cast<double>(pixels) / static_cast<double>(cells);
    const double power = std::exp2(std::round(std::log2(ratio)));
    const bool power_fits =
        std::abs(static_cast<double>(pixels) / power - static_cast<double>(cells)) < 1;
    scale.stride = std::max(static_cast<int32_t>(power_fits ? power : std::round(ratio)), 1);
    scale.maps.push_back(map);
  }
  std::vector<Scale> scales;
  scales.reserve(by_size.size());
  for (const auto& [size, scale] : by_size) scales.push_back(scale);
  return scales;
}

bool Heads::add_level(const Detector& level) {
  if (detector.grids.empty()) {
    detector = level;
    return true;
  }
  const bool same_offset =
      level.box_coding == BoxCoding::prior || level.grids[0].offset == detector.grids[0].offset;
  if (kind_of(detector) != kind_of(level) || !same_offset) return false;
  const auto at =
      std::ranges::find_if(
          detector.grids, [&](const Grid& grid) { return grid.cells() < level.grids[0].cells(); }) -
      detector.grids.begin();
  detector.grids.insert(detector.grids.begin() + at, level.grids[0]);
  detector.strides.insert(detector.strides.begin() + at, level.strides[0]);
  if (level.anchors) {
    detector.anchors->insert(detector.anchors->begin() + at, level.anchors->front());
  }
  return true;
}

void Heads::number_heads() {
  for (Grid& grid : detector.grids) {
    for (Strip& strip : grid.strips) {
      const auto index = std::find(values.begin(), values.end(), strip.head) - values.begin();
      if (index == std::ssize(values)) values.push_back(strip.head);
      strip.head = static_cast<int32_t>(index);
    }
  }
}

std::vector<CutPoint> Heads::roles() const {
  std::vector<CutPoint> points(values.size());
  std::vector<bool> seen(values.size());
  for (size_t level = 0; level < detector.grids.size(); ++level) {
    for (const Strip& strip : detector.grids[level].strips) {
      CutPoint& point = points[strip.head];
      if (!seen[strip.head]) point = {{}, {}, strip.role, detector.strides[level], {}};
      seen[strip.head] = true;
      if (point.role != strip.role) point.role = Role::all;
      if (point.stride != detector.strides[level] || detector.format) point.stride.reset();
    }
  }
  if (detector.masks) points.back() = {{}, {}, Role::mask_prototypes, {}, {}};
  return points;
}

}  // namespace edgewise
