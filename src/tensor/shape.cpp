#include "tensor/shape.h"

#include <functional>
#include <numeric>

namespace edgewise {

PerAxis PerAxis::filled(int64_t rank, int64_t value) {
  PerAxis result;
  while (result.rank() < rank) result.push_back(value);
  return result;
}

void PerAxis::push_back(int64_t value) {
  require(rank_ < max_rank, "a tensor has more than ", max_rank, " axes");
  values_[rank_++] = value;
}

int64_t PerAxis::product() const {
  return std::accumulate(begin(), end(), int64_t{1}, std::multiplies{});
}

void check_shape(const Shape& shape) {
  int64_t elements = 1;
  for (const int64_t size : shape) {
    require(size >= 0, "the shape ", shape, " has a negative size");
    require(size <= max_elements / elements, "the shape ", shape, " has more than ", max_elements,
            " elements");
    elements *= std::max<int64_t>(size, 1);
  }
}

void check_axis(int64_t axis, const Shape& shape) {
  require(axis >= 0 && axis < shape.rank(), "the shape ", shape, " has no axis ", axis);
}

void check_permutation(const Permutation& order, int rank) {
  const Permutation axes = identity_order(rank);
  require(std::is_permutation(order.begin(), order.end(), axes.begin(), axes.end()), order,
          " is not an order of ", rank, " axes");
}

Strides dense_strides(const Shape& shape) {
  Strides strides = Strides::filled(shape.rank(), 1);
  for (int axis = shape.rank() - 1; axis > 0; --axis) {
    strides[axis - 1] = strides[axis] * shape[axis];
  }
  return strides;
}

Shape with_rank(const Shape& shape, int rank) {
  Shape result = Shape::filled(rank - shape.rank(), 1);
  for (const int64_t size : shape) result.push_back(size);
  return result;
}

Shape broadcast(const Shape& a, const Shape& b) {
  Shape result = with_rank(a, b.rank());
  const Shape other = with_rank(b, a.rank());
  for (int axis = 0; axis < result.rank(); ++axis) {
    if (result[axis] == 1) result[axis] = other[axis];
    require(other[axis] == 1 || other[axis] == result[axis], "the shapes ", a, " and ", b,
            " do not broadcast");
  }
  return result;
}

Strides broadcast_strides(const Shape& from, const Shape& to) {
  const Shape padded = with_rank(from, to.rank());
  Strides strides = dense_strides(padded);
  for (int axis = 0; axis < padded.rank(); ++axis) {
    if (padded[axis] == 1) strides[axis] = 0;
  }
  return strides;
}

int first_long_axis(const Shape& shape) {
  int axis = 0;
  while (axis < shape.rank() && shape[axis] == 1) ++axis;
  return axis;
}

Permutation identity_order(int rank) {
  Permutation order;
  for (int axis = 0; axis < rank; ++axis) order.push_back(axis);
  return order;
}

Permutation inverse(const Permutation& order) {
  Permutation result = order;
  for (int axis = 0; axis < order.rank(); ++axis) result[order[axis]] = axis;
  return result;
}

PerAxis permute(const PerAxis& values, const Permutation& order) {
  PerAxis result;
  for (const int64_t axis : order) result.push_back(values[axis]);
  return result;
}

int64_t offset_of(int64_t index, const Shape& shape, const Strides& strides) {
  int64_t offset = 0;
  for (int axis = shape.rank() - 1; axis >= 0 && index > 0; --axis) {
    offset += index % shape[axis] * strides[axis];
    index /= shape[axis];
  }
  return offset;
}

}  // namespace edgewise
