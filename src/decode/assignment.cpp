#include "decode/assignment.h"

#include <algorithm>
#include <cmath>

namespace edgewise {
namespace {

/// The Hungarian method with shortest augmenting paths, for no more rows than columns. Gives each
/// column's row, or -1.
std::vector<int64_t> match_all_rows(int64_t rows, int64_t columns, auto cost) {
  const int64_t root = columns;  // A column of its own for the row that is being added.
  std::vector<int64_t> row_of(columns + 1, -1);
  std::vector<int64_t> before(columns + 1);
  std::vector<double> row_price(rows);
  std::vector<double> column_price(columns + 1);
  for (int64_t added = 0; added < rows; ++added) {
    std::vector<double> slack(columns, HUGE_VAL);
    std::vector<uint8_t> is_reached(columns + 1);
    int64_t at = root;
    for (row_of[root] = added; row_of[at] >= 0;) {
      is_reached[at] = 1;
      int64_t next = -1;
      for (int64_t row = row_of[at], column = 0; column < columns; ++column) {
        if (is_reached[column] != 0) continue;
        const double reduced = cost(row, column) - row_price[row] - column_price[column];
        if (reduced < slack[column]) {
          slack[column] = reduced;
          before[column] = at;
        }
        // Among equals, a free column ends the search at once.
        if (next < 0 || slack[column] < slack[next] ||
            (slack[column] == slack[next] && row_of[column] < 0)) {
          next = column;
        }
      }
      const double step = slack[next];
      for (int64_t column = 0; column <= columns; ++column) {
        if (is_reached[column] == 0) {
          slack[column] -= step;
          continue;
        }
        row_price[row_of[column]] += step;
        column_price[column] -= step;
      }
      at = next;
    }
    for (; at != root; at = before[at]) row_of[at] = row_of[before[at]];
  }
  row_of.pop_back();
  return row_of;
}

}  // namespace

std::vector<int64_t> assign(std::span<const double> costs, int64_t rows, int64_t columns,
                            double limit) {
  const bool is_turned = rows > columns;
  const auto gain = [&](int64_t few, int64_t many) {
    const double cost = costs[is_turned ? many * columns + few : few * columns + many];
    return cost < limit ? cost - limit : 0;
  };
  const std::vector<int64_t> pairs =
      match_all_rows(std::min(rows, columns), std::max(rows, columns), gain);
  std::vector<int64_t> column_of(rows, -1);
  for (int64_t many = 0; many < std::ssize(pairs); ++many) {
    const int64_t few = pairs[many];
    if (few >= 0 && gain(few, many) < 0) column_of[is_turned ? many : few] = is_turned ? few : many;
  }
  return column_of;
}

}  // namespace edgewise
