#include "tasks/detect/output_table.h"

#include "data/arrays.h"
#include "data/dumps/line_fit.h"

namespace edgewise {
namespace {

/// One candidate's values in the table, and its cell's corner in pixels.
struct Row {
  const Grid& grid;
  float* start;
  Point cell;

  float& at(Role role, int64_t channel) const {
    const Strip& strip = *grid.find(role);
    return start[strip.first + channel * strip.channel_step];
  }
};

void for_each_row(const Detector& detector, Tensor& table, FunctionRef<void(const Row&)> visit) {
  for (const Grid& grid : detector.grids) {
    for (int64_t index = 0; index < grid.anchors * grid.cells(); ++index) {
      const int64_t row = index / grid.width % grid.height;
      visit({grid,
             table.mutable_view().as<float>() + index * grid.strips[0].column_step,
             {static_cast<float>(index % grid.width) * grid.step[0],
              static_cast<float>(row) * grid.step[1]}});
    }
  }
}

void undo_keypoints(const KeypointCoding& coding, const Row& row, Point unit) {
  for (int64_t i = 0; i < int64_t{coding.count} * coding.values; ++i) {
    float& value = row.at(Role::keypoints, i);
    const int64_t axis = i % coding.values;
    const float seen = std::clamp(value, 1e-7F, 1 - 1e-7F);
    value = axis < 2 ? value * unit[axis] - row.cell[axis] : std::log(seen / (1 - seen));
  }
}

/// The decoder turns a box's centre about its cell.
void undo_rotation(const Row& row) {
  const float angle = row.at(Role::angle, 0);
  const float x = row.at(Role::box, 0);
  const float y = row.at(Role::box, 1);
  row.at(Role::box, 0) = x * std::cos(angle) + y * std::sin(angle);
  row.at(Role::box, 1) = y * std::cos(angle) - x * std::sin(angle);
}

/// Makes what a tail has decoded relative to its cells. False if the boxes are still raw.
bool undo_decoding(const Detector& detector, Tensor& table) {
  LineFit first;
  LineFit third;
  for_each_row(detector, table, [&](const Row& row) {
    first.add(row.cell[0], row.at(Role::box, 0));
    third.add(row.cell[0], row.at(Role::box, 2));
  });
  if (first.correlation() < 0.7) return false;
  const bool has_corners = third.gain() > first.gain() / 2;
  const Point unit = first.gain() < 0.1 ? detector.grids[0].extent() : Point{1, 1};
  for_each_row(detector, table, [&](const Row& row) {
    for (int axis = 0; axis < 2; ++axis) {
      const float start = row.at(Role::box, axis) * unit[axis];
      const float end = row.at(Role::box, axis + 2) * unit[axis];
      row.at(Role::box, axis) = (has_corners ? (start + end) / 2 : start) - row.cell[axis];
      row.at(Role::box, axis + 2) = has_corners ? end - start : end;
    }
    if (detector.keypoints) undo_keypoints(*detector.keypoints, row, unit);
    if (detector.angle) undo_rotation(row);
  });
  return true;
}

}  // namespace

std::optional<HeadValues> read_output_table(const Detector& detector, const Tensor& table) {
  if (detector.selection.tail != Tail::dense) return std::nullopt;
  std::vector<std::pair<Role, int64_t>> columns;
  int64_t width = 0;
  for (const Role role : {Role::box, Role::objectness, Role::classes, Role::mask_coefficients,
                          Role::keypoints, Role::angle}) {
    if (detector.grids[0].find(role) == nullptr) continue;
    columns.emplace_back(role, width);
    width += role == Role::box ? 4 : detector.channels(role);
  }
  int64_t rows = 0;
  for (const Grid& grid : detector.grids) rows += grid.anchors * grid.cells();
  const Shape shape = squeezed(table.shape());
  if (shape != Shape{rows, width} && shape != Shape{width, rows}) return std::nullopt;
  const auto [row_step, column_step] =
      shape[0] == rows ? std::array<int64_t, 2>{width, 1} : std::array<int64_t, 2>{1, rows};

  HeadValues result{detector, {Tensor(table.view()).reshaped(shape)}};
  Detector& own = result.detector;
  own.scoring.activation = Activation::none;
  int64_t first = 0;
  for (Grid& grid : own.grids) {
    grid.strips.clear();
    for (const auto& [role, column] : columns) {
      grid.strips.push_back({role, 0, first + column * column_step, grid.cells() * row_step,
                             grid.width * row_step, row_step, column_step});
    }
    first += grid.anchors * grid.cells() * row_step;
  }
  if (!undo_decoding(own, result.heads[0])) {
    return own.box_coding == BoxCoding::exp ? std::optional(result) : std::nullopt;
  }
  own.box_coding = BoxCoding::pixels;
  own.y_first = false;
  if (own.keypoints) own.keypoints = {own.keypoints->count, own.keypoints->values};
  if (own.angle) own.angle = AngleCoding::radians;
  for (Grid& grid : own.grids) grid.offset = {};
  return result;
}

}  // namespace edgewise
