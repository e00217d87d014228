#pragma once

#include "ir/ops/strided_copy.h"

namespace edgewise {

/// Repeats the input along its axes of size 1. The rank stays.
struct Expand {
  static constexpr std::string_view name = "expand";
  static constexpr Traits traits{.moves_data = true};

  Shape shape;

  static void fields(auto& self, auto&& field) { field("shape", self.shape); }

  Expand reordered(const Permutation& order) const { return {permute(shape, order)}; }

  Type infer(Types in) const {
    require(in[0].shape.rank() == shape.rank() && broadcast(in[0].shape, shape) == shape,
            "a tensor of shape ", in[0].shape, " cannot be expanded to ", shape);
    return in[0].with_shape(shape);
  }

  void evaluate(Inputs in, View output) const {
    gather_strided(in[0], 0, broadcast_strides(in[0].shape(), shape), output);
  }
};

}  // namespace edgewise
