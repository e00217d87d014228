#pragma once

#include <memory>

#include "base/thread_pool.h"

// Linear algebra on the runtime's float kernel, so that a model quantizes to the same bytes on
// every CPU and any number of threads.

namespace edgewise {

/// Copies, blocks and transposes share the elements.
class Matrix {
 public:
  /// Filled with zeros.
  explicit Matrix(int64_t rows = 0, int64_t columns = 0);

  int64_t rows() const { return rows_; }
  int64_t columns() const { return columns_; }
  float& operator()(int64_t row, int64_t column) const {
    return first_[row * row_step_ + column * column_step_];
  }
  /// Not for a transpose.
  float* row(int64_t index) const { return first_ + index * row_step_; }

  Matrix block(int64_t row, int64_t column, int64_t rows, int64_t columns) const;
  Matrix row_range(int64_t first, int64_t count) const { return block(first, 0, count, columns_); }
  Matrix transposed() const;

 private:
  std::shared_ptr<float[]> storage_;
  float* first_;
  int64_t rows_;
  int64_t columns_;
  int64_t row_step_;
  int64_t column_step_ = 1;
};

enum class Fill { all, upper_triangle };

/// `sum += factor * left * right`. With `upper_triangle`, the rest of `sum` may or may not change.
void add_product(const Matrix& sum, float factor, const Matrix& left, const Matrix& right,
                 ThreadPool& pool, Fill fill = Fill::all);

/// Replaces the upper triangle of a symmetric matrix by U, where it equals `transpose(U) * U`.
/// False if it is not positive definite.
bool factor_in_place(const Matrix& matrix, ThreadPool& pool);

enum class Sweep { forward, backward };

/// Substitution through the factor U, row by row. `finish(j, carry)` must set row j of `rows`.
/// `carry` is the sum of the finished rows i, each times U(i, j) forward or U(j, i) backward.
void substitute(const Matrix& factor, Sweep sweep, const Matrix& rows, ThreadPool& pool,
                FunctionRef<void(int64_t row, const float* carry)> finish);

}  // namespace edgewise
