#include "cut/candidate_table.h"

namespace edgewise {
namespace {

using Columns = CandidateTable::Columns;
constexpr int64_t box_values = 4;

std::vector<Columns> matrices_in(std::span<const Type> outputs) {
  std::vector<Columns> matrices;
  for (size_t index = 0; index < outputs.size(); ++index) {
    const Type& type = outputs[index];
    Shape sizes;
    for (const int64_t size : type.shape) {
      if (size != 1) sizes.push_back(size);
    }
    if (type.dtype != DType::float32 || sizes.rank() > 2 || type.shape.rank() < 2) continue;
    const auto [first, second] = with_rank(sizes, 2).as<2>();
    matrices.push_back({index, first, 0, second, second, 1});
    matrices.push_back({index, second, 0, first, 1, second});
  }
  return matrices;
}

Columns part(Columns columns, int64_t first, int64_t count) {
  columns.first = first;
  columns.count = count;
  return columns;
}

}  // namespace

Anchor CandidateTable::size(std::span<const Tensor> outputs, int64_t row) const {
  Anchor size{};
  for (int axis = 0; axis < 2; ++axis) {
    const float start = corners ? box_columns.at(outputs, row, axis) : 0;
    size[axis] = (box_columns.at(outputs, row, axis + 2) - start) * unit[axis];
  }
  return size;
}

Box CandidateTable::box(std::span<const Tensor> outputs, int64_t row) const {
  const Anchor extent = size(outputs, row);
  Box box{};
  for (int axis = 0; axis < 2; ++axis) {
    box[axis] = box_columns.at(outputs, row, axis) * unit[axis] - (corners ? 0 : extent[axis] / 2);
    box[axis + 2] = box[axis] + extent[axis];
  }
  return box;
}

std::vector<CandidateTable> candidate_tables(std::span<const Type> outputs, int64_t input_width,
                                             int64_t input_height) {
  std::vector<CandidateTable> tables;
  const auto add = [&](const Columns& boxes, const Columns& scores) {
    for (const bool corners : {false, true}) {
      tables.push_back({boxes, scores, corners, {1, 1}});
      tables.push_back({boxes,
                        scores,
                        corners,
                        {static_cast<float>(input_width), static_cast<float>(input_height)}});
    }
  };
  const std::vector<Columns> matrices = matrices_in(outputs);
  for (const Columns& matrix : matrices) {
    if (matrix.count > box_values) {
      add(part(matrix, 0, box_values), part(matrix, box_values, matrix.count - box_values));
    }
    if (matrix.count != box_values) continue;
    for (const Columns& scores : matrices) {
      if (scores.output != matrix.output && scores.rows == matrix.rows) add(matrix, scores);
    }
  }
  return tables;
}

}  // namespace edgewise
