#include "decode/detector.h"

namespace edgewise {
namespace {

void check_strip(const Strip& strip, const Grid& grid, int64_t channels, int64_t elements) {
  int64_t last = 0;
  for (const auto& [step, count] : {std::pair<int64_t, int64_t>{strip.first, 2},
                                    {strip.anchor_step, grid.anchors},
                                    {strip.row_step, grid.height},
                                    {strip.column_step, grid.width},
                                    {strip.channel_step, channels}}) {
    require(step >= 0 && step <= max_elements && count > 0 && count <= elements + 1,
            "the detector's ", strip.role, " values are misplaced");
    last += step * (count - 1);
    require(last < elements, "the detector reads ", strip.role, " values beyond a head tensor");
  }
}

}  // namespace

Strip Strip::in_map(Role role, int32_t head, const Shape& shape, int64_t channel,
                    int64_t per_anchor) {
  const auto [batch, plane, row, column] = dense_strides(shape).as<4>();
  return {role, head, channel * plane, per_anchor * plane, row, column, plane};
}

Strip Strip::stored_in(const Shape& stored, Layout layout) const {
  if (stored.rank() != 4 || layout == Layout::nchw) return *this;
  Strip moved = *this;
  for (int64_t* step : {&moved.first, &moved.anchor_step, &moved.row_step, &moved.column_step,
                        &moved.channel_step}) {
    *step = offset_of(*step, as_nchw(stored, layout), as_nchw(dense_strides(stored), layout));
  }
  return moved;
}

const Strip* Grid::find(Role role) const {
  const auto found =
      std::find_if(strips.begin(), strips.end(), [&](const Strip& s) { return s.role == role; });
  return found == strips.end() ? nullptr : &*found;
}

int64_t Detector::channels(Role role) const {
  switch (role) {
    case Role::box: return int64_t{4} * reg_max.value_or(1);
    case Role::classes: return int64_t{classes} + (scoring.background ? 1 : 0);
    case Role::keypoints: return keypoints ? int64_t{keypoints->count} * keypoints->values : 0;
    case Role::mask_coefficients: return masks.value_or(0);
    default: return 1;
  }
}

void check_heads(const Detector& detector, std::span<const Shape> shapes, Layout layout) {
  const size_t levels = detector.strides.size();
  const auto& keypoints = detector.keypoints;
  require(detector.classes > 0 && levels > 0 && detector.grids.size() == levels &&
              (detector.box_coding != BoxCoding::dfl || detector.reg_max) &&
              (detector.box_coding != BoxCoding::prior || detector.variances) &&
              needs_anchors(detector.box_coding) == detector.anchors.has_value() &&
              (!detector.anchors || detector.anchors->size() == levels) &&
              (!keypoints || keypoints->values == 2 || keypoints->values == 3),
          "the detector's description is incomplete");
  if (detector.masks) {
    const Shape maps = shapes.empty() ? Shape{} : shapes.back();
    require(maps.rank() == 4 && maps.product() > 0 && as_nchw(maps, layout)[1] == *detector.masks,
            "the detector's last head tensor does not hold its mask prototypes");
    for (const float size : detector.grids[0].extent()) {
      require(size >= 1 && size <= UINT16_MAX, "the detector's cells have no sound size");
    }
  }
  for (size_t level = 0; level < levels; ++level) {
    const Grid& grid = detector.grids[level];
    check_shape({grid.anchors, grid.height, grid.width});
    require(grid.find(Role::box) != nullptr && grid.find(Role::classes) != nullptr &&
                (!keypoints || grid.find(Role::keypoints) != nullptr) &&
                (!detector.masks || grid.find(Role::mask_coefficients) != nullptr) &&
                (!detector.angle || grid.find(Role::angle) != nullptr) &&
                (!detector.anchors || std::ssize((*detector.anchors)[level]) == grid.anchors),
            "the detector's description of stride ", detector.strides[level], " is incomplete");
    for (const Strip& strip : grid.strips) {
      require(strip.head >= 0 && strip.head < std::ssize(shapes),
              "the detector lacks a head tensor");
      const Shape& shape = shapes[strip.head];
      check_strip(strip, grid, detector.channels(strip.role), shape.product());
      check_strip(strip.stored_in(shape, layout), grid, detector.channels(strip.role),
                  shape.product());
    }
  }
}

}  // namespace edgewise
