#include "quantize/matrix.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "kernels/dispatch.h"
#include "kernels/packing.h"

namespace edgewise {
namespace {

/// The depth of one pass, which decides the order of the sums.
constexpr int64_t stretch = 256;
constexpr int64_t band_rows = 48;
constexpr int64_t most_columns = 64;
/// The rows that are finished one by one between two products.
constexpr int64_t panel = 64;

void add_scaled(float* sum, float factor, const float* x, int64_t count) {
  for (int64_t i = 0; i < count; ++i) sum[i] += factor * x[i];
}

/// One stretch of a product, with its right side packed.
class PackedProduct {
 public:
  PackedProduct(const Matrix& right, ThreadPool& pool)
      : kernel_(kernels::selected_kernels().float_product),
        depth_(right.rows()),
        layout_(kernel_, 1, depth_, right.columns()),
        packed_(new std::byte[layout_.bytes()]) {
    pool.for_each(layout_.blocks(), [&](int64_t index, int) {
      const auto block = layout_.block(index);
      kernels::PackedLayout(kernel_, 1, depth_, block.columns)
          .pack_rows(&packed_[block.byte_offset], [&](int64_t k, int64_t column) {
            return right(k, block.first_column + column);
          });
    });
  }

  /// For a band of rows. Columns before `first_column` may be left out.
  void add_to(const Matrix& sum, float factor, const Matrix& left, int64_t first_column) const {
    std::array<float, band_rows * stretch> copy;
    for (int64_t k = 0; k < depth_; ++k) {
      for (int64_t row = 0; row < left.rows(); ++row) copy[row * depth_ + k] = left(row, k);
    }

    static constexpr std::array<float, most_columns> zeros{};
    constexpr int64_t only_run = 0;
    std::array<float, band_rows * most_columns> tile;
    kernels::Product product;
    product.rows = {std::as_bytes(std::span(copy)).data(), left.rows(),
                    depth_ * kernels::word_size};
    product.filters = {.initial = std::as_bytes(std::span(zeros)).data(),
                       .run_offsets = &only_run,
                       .runs = 1,
                       .words_per_run = depth_};
    product.store.output.data = reinterpret_cast<std::byte*>(tile.data());
    product.store.output_pitch = most_columns * kernels::word_size;
    for (int64_t index = 0; index < layout_.blocks(); ++index) {
      const auto block = layout_.block(index);
      if (block.first_column + block.columns <= first_column) continue;
      product.filters.columns = block.columns;
      product.filters.weights = &packed_[block.byte_offset];
      kernel_.dense(product);
      for (int64_t row = 0; row < left.rows(); ++row) {
        add_scaled(&sum(row, block.first_column), factor, &tile[row * most_columns], block.columns);
      }
    }
  }

 private:
  const kernels::ProductKernel& kernel_;
  int64_t depth_;
  kernels::PackedLayout layout_;
  std::unique_ptr<std::byte[]> packed_;
};

}  // namespace

Matrix::Matrix(int64_t rows, int64_t columns)
    : storage_(new float[rows * columns]()),
      first_(storage_.get()),
      rows_(rows),
      columns_(columns),
      row_step_(columns) {}

Matrix Matrix::block(int64_t row, int64_t column, int64_t rows, int64_t columns) const {
  Matrix result = *this;
  if (rows > 0 && columns > 0) result.first_ = &(*this)(row, column);
  result.rows_ = rows;
  result.columns_ = columns;
  return result;
}

Matrix Matrix::transposed() const {
  Matrix result = *this;
  std::swap(result.rows_, result.columns_);
  std::swap(result.row_step_, result.column_step_);
  return result;
}

void add_product(const Matrix& sum, float factor, const Matrix& left, const Matrix& right,
                 ThreadPool& pool, Fill fill) {
  for (int64_t k = 0; k < left.columns() && sum.columns() > 0; k += stretch) {
    const int64_t depth = std::min(stretch, left.columns() - k);
    const PackedProduct product(right.row_range(k, depth), pool);
    pool.for_each(ceil_div(sum.rows(), band_rows), [&](int64_t band, int) {
      const int64_t first = band * band_rows;
      const int64_t rows = std::min(band_rows, sum.rows() - first);
      product.add_to(sum.row_range(first, rows), factor, left.block(first, k, rows, depth),
                     fill == Fill::all ? 0 : first);
    });
  }
}

bool factor_in_place(const Matrix& matrix, ThreadPool& pool) {
  const int64_t size = matrix.rows();
  for (int64_t first = 0; first < size; first += panel) {
    const int64_t end = std::min(first + panel, size);
    for (int64_t j = first; j < end; ++j) {
      float* row = &matrix(j, j);
      for (int64_t i = first; i < j; ++i) add_scaled(row, -matrix(i, j), &matrix(i, j), size - j);
      if (!std::isnormal(row[0]) || row[0] < 0) return false;
      const float scale = 1 / std::sqrt(row[0]);
      std::transform(row, row + size - j, row, [=](float x) { return x * scale; });
    }
    const Matrix done = matrix.block(first, end, end - first, size - end);
    add_product(matrix.block(end, end, size - end, size - end), -1, done.transposed(), done, pool,
                Fill::upper_triangle);
  }
  return true;
}

void substitute(const Matrix& factor, Sweep sweep, const Matrix& rows, ThreadPool& pool,
                FunctionRef<void(int64_t row, const float* carry)> finish) {
  const bool forward = sweep == Sweep::forward;
  const Matrix weights = forward ? factor.transposed() : factor;  // Of row i in row j, at (j, i).
  const int64_t size = rows.rows();
  const Matrix carries(size, rows.columns());
  for (int64_t done = 0; done < size; done += panel) {
    const int64_t count = std::min(panel, size - done);
    const int64_t first = forward ? done : size - done - count;
    const auto row_at = [&](int64_t step) { return first + (forward ? step : count - 1 - step); };
    for (int64_t step = 0; step < count; ++step) {
      const int64_t j = row_at(step);
      for (int64_t before = 0; before < step; ++before) {
        add_scaled(carries.row(j), weights(j, row_at(before)), rows.row(row_at(before)),
                   rows.columns());
      }
      finish(j, carries.row(j));
    }
    const int64_t left = size - done - count;
    const int64_t next = forward ? first + count : 0;
    add_product(carries.row_range(next, left), 1, weights.block(next, first, left, count),
                rows.row_range(first, count), pool);
  }
}

}  // namespace edgewise
