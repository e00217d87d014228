#pragma once

#include <limits>

#include "ir/ops/common.h"
#include "kernels/strided.h"

namespace edgewise {

struct Concat {
  static constexpr std::string_view name = "concat";
  static constexpr Traits traits{.max_inputs = std::numeric_limits<int>::max(), .moves_data = true};

  int64_t axis = 0;

  static void fields(auto& self, auto&& field) { field("axis", self.axis); }

  Concat reordered(const Permutation& order) const { return {inverse(order)[axis]}; }

  Type infer(Types in) const {
    check_axis(axis, in[0].shape);
    Type type = in[0];
    for (const Type& part : in.subspan(1)) {
      require_same_dtype(in[0], part);
      Shape expected = in[0].shape;
      expected[axis] = part.shape[axis];
      require(part.shape == expected, "tensors of shapes ", in[0].shape, " and ", part.shape,
              " cannot be joined along axis ", axis);
      type.shape[axis] += part.shape[axis];
    }
    return type;
  }

  void evaluate(Inputs in, View output) const {
    const int64_t size = element_size(output.type().dtype);
    const Strides strides = dense_strides(output.shape());
    std::byte* to = output.data();
    for (const ConstView& part : in) {
      kernels::copy_strided(part.shape(), size, part.data(), dense_strides(part.shape()), to,
                            strides);
      to += part.shape()[axis] * strides[axis] * size;
    }
  }
};

}  // namespace edgewise
