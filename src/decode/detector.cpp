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

void Detector::check(std::span<const Shape> heads, Layout layout) const {
  const size_t levels = strides.size();
  require(classes > 0 && levels > 0 && grids.size() == levels &&
              (box_coding != BoxCoding::dfl || reg_max) &&
              (box_coding != BoxCoding::prior || variances) &&
              (box_coding == BoxCoding::table) == format.has_value() &&
              needs_anchors(box_coding) == anchors.has_value() &&
              (!anchors || anchors->size() == levels) &&
              (!keypoints || keypoints->values == 2 || keypoints->values == 3),
          "the detector's description is incomplete");
  if (masks) {
    const Shape maps = heads.empty() ? Shape{} : heads.back();
    require(maps.rank() == 4 && maps.product() > 0 && as_nchw(maps, layout)[1] == *masks,
            "the detector's last head tensor does not hold its mask prototypes");
    for (const float size : grids[0].extent()) {
      require(size >= 1 && size <= UINT16_MAX, "the detector's cells have an invalid size");
    }
  }
  for (size_t level = 0; level < levels; ++level) {
    const Grid& grid = grids[level];
    check_shape({grid.anchors, grid.height, grid.width});
    require(grid.find(Role::box) != nullptr && grid.find(Role::classes) != nullptr &&
                (!keypoints || grid.find(Role::keypoints) != nullptr) &&
                (!masks || grid.find(Role::mask_coefficients) != nullptr) &&
                (!angle || grid.find(Role::angle) != nullptr) &&
                (!anchors || std::ssize((*anchors)[level]) == grid.anchors),
            "the detector's description of stride ", strides[level], " is incomplete");
    for (const Strip& strip : grid.strips) {
      require(strip.head >= 0 && strip.head < std::ssize(heads),
              "the detector lacks a head tensor");
      const Shape& shape = heads[strip.head];
      check_strip(strip, grid, channels(strip.role), shape.product());
      check_strip(strip.stored_in(shape, layout), grid, channels(strip.role), shape.product());
    }
  }
}

/// The heads of version 1 are maps: for each stride boxes and classes, or one with all.
void Detector::upgrade(std::span<const Shape> heads, Layout layout) {
  if (!grids.empty()) return;
  const bool dfl = box_coding == BoxCoding::dfl;
  require(heads.size() == strides.size() * (dfl ? 2 : 1) && classes > 0,
          "the detector's description is incomplete");
  int32_t head = 0;
  for (const int32_t stride : strides) {
    check_shape(heads[head]);
    require(heads[head].rank() == 4, "a head tensor is not a map");
    const Shape shape = as_nchw(heads[head], layout);
    const auto step = static_cast<float>(stride);
    Grid& grid = grids.emplace_back(Grid{
        static_cast<int32_t>(shape[2]), static_cast<int32_t>(shape[3]), 1, {step, step}, {}, {}});
    if (dfl) {
      grid.offset = {0.5F, 0.5F};
      grid.strips = {Strip::in_map(Role::box, head, shape),
                     Strip::in_map(Role::classes, head + 1, shape)};
    } else {
      const int64_t per_anchor = int64_t{5} + classes;
      grid.anchors = static_cast<int32_t>(shape[1] / per_anchor);
      for (const auto& [role, channel] :
           {std::pair{Role::box, 0}, {Role::objectness, 4}, {Role::classes, 5}}) {
        grid.strips.push_back(Strip::in_map(role, head, shape, channel, per_anchor));
      }
    }
    head += dfl ? 2 : 1;
  }
}

}  // namespace edgewise
