#pragma once

#include <vector>

#include "kernels/kernel_set.h"

namespace edgewise {

/// Where one side of each resized pixel lies in a row of one component.
class ColumnPlan {
 public:
  /// It allocates only here.
  explicit ColumnPlan(int64_t width);

  /// Once the first `count` offsets are set, for rows of so many bytes.
  kernels::PixelRow::Columns finish(int64_t count, int64_t row_bytes);

  std::vector<int32_t> offsets;

 private:
  std::vector<int32_t> windows_;
  std::vector<uint8_t> masks_;
};

}  // namespace edgewise
