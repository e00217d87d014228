#include "kernels/pixel/columns.h"

#include <algorithm>

#include "base/integers.h"

namespace edgewise {
namespace {

constexpr int64_t group = kernels::PixelRow::group;
/// With more, single loads are as fast.
constexpr int64_t most_pieces = 12;

}  // namespace

ColumnPlan::ColumnPlan(int64_t width)
    : offsets(width),
      windows_(ceil_div(width, group)),
      masks_(windows_.size() * group * most_pieces) {}

kernels::PixelRow::Columns ColumnPlan::finish(int64_t count, int64_t row_bytes) {
  int64_t pieces = 0;
  for (int64_t first = 0; first < count; first += group) {
    const int64_t span = offsets[std::min(first + group, count) - 1] - offsets[first] + 1;
    pieces = std::max(pieces, ceil_div(span, group));
  }
  if (pieces > most_pieces || pieces * group > row_bytes) return {offsets.data()};
  std::fill_n(masks_.begin(), round_up(count, group) * pieces, 0x80);
  for (int64_t i = 0; i < count; ++i) {
    int32_t& window = windows_[i / group];
    if (i % group == 0) {
      window = static_cast<int32_t>(std::min<int64_t>(offsets[i], row_bytes - pieces * group));
    }
    const int64_t place = offsets[i] - window;
    masks_[(i / group * pieces + place / group) * group + i % group] = place % group;
  }
  return {offsets.data(), windows_.data(), masks_.data(), pieces};
}

}  // namespace edgewise
