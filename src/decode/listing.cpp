#include "decode/listing.h"

namespace edgewise {

std::vector<Detection> Listing::read(const Decodable& item, int32_t classes) const {
  const auto rows_of = [&](const Column& column, int32_t width) {
    require(column.output >= 0 && column.output < std::ssize(item.outputs) && column.index >= 0 &&
                int64_t{column.index} + width <= column.count,
            "the detections are not where the model says");
    return item.outputs[column.output].elements() / column.count;
  };
  const int64_t rows = rows_of(score, 1);
  require(rows_of(box, 4) == rows && (!label || rows_of(*label, 1) == rows),
          "the outputs list different numbers of detections");
  const auto at = [&](const Column& column, int64_t row, int64_t further = 0) {
    const int64_t index = column.index + further;
    return item.outputs[column.output]
        .as<float>()[column.is_transposed ? index * rows + row : row * column.count + index];
  };
  BoxFormat own = format;
  if (is_zoomed && item.placement) {
    own.unit = {own.unit[0] / item.placement->x.zoom(), own.unit[1] / item.placement->y.zoom()};
  }
  std::vector<Detection> found;
  for (int64_t row = 0; row < rows; ++row) {
    const float number = label ? at(*label, row) - static_cast<float>(first_label) : 0;
    // Unused rows have no score, or a class of -1.
    if (!(at(score, row) > 0 && number >= 0 && number < static_cast<float>(classes))) continue;
    found.push_back({static_cast<int32_t>(number), at(score, row),
                     own.box({at(box, row), at(box, row, 1), at(box, row, 2), at(box, row, 3)})});
  }
  std::ranges::stable_sort(found, std::greater(), &Detection::score);
  return found;
}

}  // namespace edgewise
