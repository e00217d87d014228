#pragma once

#include "ir/ops/strided_copy.h"

namespace edgewise {

struct Transpose {
  static constexpr std::string_view name = "transpose";
  static constexpr Traits traits{.moves_data = true};

  Permutation order;

  static void fields(auto& self, auto&& field) { field("order", self.order); }

  Type infer(Types in) const {
    check_permutation(order, in[0].shape.rank());
    return in[0].with_shape(permute(in[0].shape, order));
  }

  void evaluate(Inputs in, View output) const {
    gather_strided(in[0], 0, permute(dense_strides(in[0].shape()), order), output);
  }
};

}  // namespace edgewise
