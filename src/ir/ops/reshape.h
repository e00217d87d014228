#pragma once

#include "ir/ops/common.h"

namespace edgewise {

struct Reshape {
  static constexpr std::string_view name = "reshape";
  static constexpr Traits traits{.moves_data = true};

  Shape shape;

  static void fields(auto& self, auto&& field) { field("shape", self.shape); }

  Type infer(Types in) const {
    check_shape(shape);
    require(shape.product() == in[0].elements(), "a tensor of shape ", in[0].shape,
            " cannot be reshaped to ", shape);
    return in[0].with_shape(shape);
  }

  static void evaluate(Inputs in, View output) {
    std::copy_n(in[0].data(), output.type().bytes(), output.data());
  }
};

}  // namespace edgewise
