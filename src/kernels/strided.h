#pragma once

#include <cstddef>

#include "tensor/shape.h"

namespace edgewise::kernels {

/// A walk over `shape` through two strided operands, with every axis that need not be walked on
/// its own merged away. It has at least one axis; the last is a row.
struct Walk {
  Shape shape;
  Strides first;
  Strides second;

  static Walk merged(const Shape& shape, const Strides& first, const Strides& second);

  int64_t row_length() const { return shape.back(); }
  int64_t rows() const { return shape.part(0, shape.rank() - 1).product(); }

  /// Calls `visit(row, first_offset, second_offset)` for the rows from `begin` up to `end`.
  template <class Visit>
  void for_each_row(int64_t begin, int64_t end, Visit visit) const {
    if (begin >= end) return;
    const int outer = shape.rank() - 1;
    PerAxis position = shape;
    int64_t a = 0;
    int64_t b = 0;
    for (int64_t axis = outer - 1, rest = begin; axis >= 0; rest /= shape[axis--]) {
      position[axis] = rest % shape[axis];
      a += position[axis] * first[axis];
      b += position[axis] * second[axis];
    }
    for (int64_t row = begin; row < end; ++row) {
      visit(row, a, b);
      for (int axis = outer - 1; axis >= 0; --axis) {
        a += first[axis];
        b += second[axis];
        if (++position[axis] < shape[axis]) break;
        position[axis] = 0;
        a -= first[axis] * shape[axis];
        b -= second[axis] * shape[axis];
      }
    }
  }
};

/// Copies `shape` elements of 1, 2, 4 or 8 bytes. Every transpose, slice and concatenation is one.
void copy_strided(const Shape& shape, int64_t element_size, const std::byte* from,
                  const Strides& from_strides, std::byte* to, const Strides& to_strides);

}  // namespace edgewise::kernels
