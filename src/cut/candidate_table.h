#pragma once

#include "decode/detector.h"

namespace edgewise {

/// A way to read a tail's outputs as one row for each candidate: a box, then scores.
struct CandidateTable {
  /// Adjacent columns of one output.
  struct Columns {
    size_t output = 0;
    int64_t rows = 0;
    int64_t first = 0;
    int64_t count = 0;
    int64_t row_step = 0;
    int64_t column_step = 0;

    float at(std::span<const Tensor> outputs, int64_t row, int64_t column) const {
      return outputs[output].view().as<float>()[row * row_step + (first + column) * column_step];
    }
  };

  Columns box_columns;
  Columns score_columns;
  bool corners = false;       ///< Two corners, not centre and size.
  std::array<float, 2> unit;  ///< In pixels: 1, or the input's size for boxes in 0..1.

  int64_t rows() const { return box_columns.rows; }
  int64_t scores() const { return score_columns.count; }
  float score(std::span<const Tensor> outputs, int64_t row, int64_t column) const {
    return score_columns.at(outputs, row, column);
  }
  Box box(std::span<const Tensor> outputs, int64_t row) const;
  Anchor size(std::span<const Tensor> outputs, int64_t row) const;
};

/// Every reading that the shapes allow: either orientation, with the boxes and scores in one output
/// or in two.
std::vector<CandidateTable> candidate_tables(std::span<const Type> outputs, int64_t input_width,
                                             int64_t input_height);

}  // namespace edgewise
