#pragma once

#include "tensor/shape.h"

namespace edgewise {

/// The axes in `order`, without those of size 1.
inline PerAxis long_axes(const Shape& shape, const Permutation& order) {
  PerAxis axes;
  for (const int64_t axis : order) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

/// Whether storing `shape` in either order puts the elements in the same sequence.
inline bool same_memory_order(const Shape& shape, const Permutation& a, const Permutation& b) {
  return long_axes(shape, a) == long_axes(shape, b);
}

inline bool only_moves_unit_axes(const Shape& shape, const Permutation& order) {
  return same_memory_order(shape, order, identity_order(shape.rank()));
}

}  // namespace edgewise
