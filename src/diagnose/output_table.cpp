#include "diagnose/output_table.h"

#include "data/arrays.h"
#include "diagnose/line_fit.h"

namespace edgewise {
namespace {

/// Calls `visit` with each candidate's four box values, and its cell's corner in pixels.
template <class Visit>
void for_each_box(const Detector& detector, Tensor& table, Visit visit) {
  for (const Grid& grid : detector.grids) {
    const Strip& strip = *grid.find(Role::box);
    for (int64_t index = 0; index < grid.anchors * grid.cells(); ++index) {
      float* first = table.mutable_view().as<float>() + strip.first + index * strip.column_step;
      const int64_t row = index / grid.width % grid.height;
      const int64_t step = strip.channel_step;
      visit(std::array{first, first + step, first + 2 * step, first + 3 * step},
            std::array{static_cast<float>(index % grid.width) * grid.step[0],
                       static_cast<float>(row) * grid.step[1]});
    }
  }
}

/// Makes boxes that a tail has decoded relative to their cells. False if they are still raw.
bool undo_decoding(const Detector& detector, Tensor& table) {
  LineFit first;
  LineFit third;
  for_each_box(detector, table, [&](const auto& box, const auto& cell) {
    first.add(cell[0], *box[0]);
    third.add(cell[0], *box[2]);
  });
  if (first.correlation() < 0.7) return false;
  const bool has_corners = third.gain() > first.gain() / 2;
  const bool is_normalized = first.gain() < 0.1;
  for_each_box(detector, table, [&](const auto& box, const auto& cell) {
    for (int axis = 0; axis < 2; ++axis) {
      const float unit = is_normalized ? detector.grids[0].extent()[axis] : 1;
      const float start = *box[axis] * unit;
      const float end = *box[axis + 2] * unit;
      *box[axis] = (has_corners ? (start + end) / 2 : start) - cell[axis];
      *box[axis + 2] = has_corners ? end - start : end;
    }
  });
  return true;
}

}  // namespace

std::optional<HeadValues> read_output_table(const Detector& detector, const Tensor& table) {
  if (detector.keypoints || detector.angle || detector.selection.tail != Tail::dense) {
    return std::nullopt;
  }
  std::vector<std::pair<Role, int64_t>> columns;
  int64_t width = 0;
  for (const Role role : {Role::box, Role::objectness, Role::classes, Role::mask_coefficients}) {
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
  for (Grid& grid : own.grids) grid.offset = {};
  return result;
}

}  // namespace edgewise
