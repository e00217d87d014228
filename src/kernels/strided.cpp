#include "kernels/strided.h"

#include <cstring>
#include <utility>

#include "kernels/transpose.h"

namespace edgewise::kernels {
namespace {

template <int64_t Size>
void copy_elements(const Walk& walk, const std::byte* from, std::byte* to) {
  const int64_t length = walk.row_length();
  const int64_t from_step = walk.first.back() * Size;
  const int64_t to_step = walk.second.back() * Size;
  walk.for_each_row(0, walk.rows(), [=](int64_t, int64_t a, int64_t b) {
    const std::byte* source = from + a * Size;
    std::byte* target = to + b * Size;
    if (from_step == Size && to_step == Size) {
      std::memcpy(target, source, length * Size);
      return;
    }
    if (from_step == 2 * Size && to_step == Size) {  // Known steps let it be vectorized.
      for (int64_t i = 0; i < length; ++i) {
        std::memcpy(target + i * Size, source + 2 * i * Size, Size);
      }
      return;
    }
#pragma GCC unroll 4
    for (int64_t i = 0; i < length; ++i) {
      std::memcpy(target + i * to_step, source + i * from_step, Size);
    }
  });
}

void copy_rows(const Walk& walk, int64_t size, const std::byte* from, std::byte* to) {
  if (size == 1) return copy_elements<1>(walk, from, to);
  if (size == 4) return copy_elements<4>(walk, from, to);
  if (size == 2) return copy_elements<2>(walk, from, to);
  copy_elements<8>(walk, from, to);
}

}  // namespace

Walk Walk::merged(const Shape& shape, const Strides& first, const Strides& second) {
  Walk walk;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 1) continue;
    const int last = walk.shape.rank() - 1;
    if (last >= 0 && walk.first[last] == first[axis] * shape[axis] &&
        walk.second[last] == second[axis] * shape[axis]) {
      walk.shape[last] *= shape[axis];
      walk.first[last] = first[axis];
      walk.second[last] = second[axis];
    } else {
      walk.shape.push_back(shape[axis]);
      walk.first.push_back(first[axis]);
      walk.second.push_back(second[axis]);
    }
  }
  return walk.shape.rank() > 0 ? walk : Walk{{1}, {1}, {1}};
}

void copy_strided(const Shape& shape, int64_t element_size, const std::byte* from,
                  const Strides& from_strides, std::byte* to, const Strides& to_strides) {
  if (shape.product() == 0) return;
  Walk walk = Walk::merged(shape, from_strides, to_strides);
  const int64_t along = std::find(walk.first.begin(), walk.first.end(), 1) - walk.first.begin();
  const int last = walk.shape.rank() - 1;
  if (along >= last || walk.second[last] != 1) return copy_rows(walk, element_size, from, to);
  // The source is dense along one axis, and the target along the last.
  const int64_t length = std::exchange(walk.shape[along], 1);
  walk.for_each_row(0, walk.rows(), [&](int64_t, int64_t a, int64_t b) {
    transpose({from + a * element_size, walk.first[last] * element_size, to + b * element_size,
               walk.second[along] * element_size, walk.row_length(), length},
              element_size);
  });
}

}  // namespace edgewise::kernels
