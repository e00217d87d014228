#pragma once

#include "ir/ops/strided_copy.h"

namespace edgewise {

/// Along each axis, `shape` elements from `starts` on, `steps` apart. A step may be negative.
struct Slice {
  static constexpr std::string_view name = "slice";
  static constexpr Traits traits{.moves_data = true};

  PerAxis starts;
  PerAxis steps;
  Shape shape;

  static void fields(auto& self, auto&& field) {
    field("starts", self.starts);
    field("steps", self.steps);
    field("shape", self.shape);
  }

  static Slice whole(const Shape& of) {
    return {PerAxis::filled(of.rank(), 0), PerAxis::filled(of.rank(), 1), of};
  }

  Slice along(int64_t axis, int64_t start, int64_t count, int64_t step = 1) const {
    Slice result = *this;
    result.starts[axis] = start;
    result.shape[axis] = count;
    result.steps[axis] = step;
    return result;
  }

  Slice reordered(const Permutation& order) const {
    return {permute(starts, order), permute(steps, order), permute(shape, order)};
  }

  Type infer(Types in) const {
    const Shape& from = in[0].shape;
    check_shape(shape);
    bool fits =
        starts.rank() == from.rank() && steps.rank() == from.rank() && shape.rank() == from.rank();
    for (int axis = 0; fits && axis < from.rank(); ++axis) {
      const auto inside = [&](int64_t index) {
        return index >= 0 && index < std::max<int64_t>(from[axis], 1);
      };
      fits = shape[axis] <= from[axis] && inside(starts[axis]) && steps[axis] >= -max_elements &&
             steps[axis] <= max_elements &&
             inside(starts[axis] + std::max<int64_t>(shape[axis] - 1, 0) * steps[axis]);
    }
    require(fits, "the slice lies outside its input of shape ", from);
    return in[0].with_shape(shape);
  }

  /// Turns the input's strides into the slice's, and gives its first element.
  int64_t walk(Strides& strides) const {
    int64_t first = 0;
    for (int axis = 0; axis < strides.rank(); ++axis) {
      first += starts[axis] * strides[axis];
      strides[axis] *= steps[axis];
    }
    return first;
  }

  void evaluate(Inputs in, View output) const {
    Strides strides = dense_strides(in[0].shape());
    const int64_t first = walk(strides);
    gather_strided(in[0], first, strides, output);
  }
};

}  // namespace edgewise
