#pragma once

#include <cmath>

#include "ir/ops/common.h"

namespace edgewise {

/// `x * gains + offsets` with one rounding, where those two are long only along `axis`. The
/// quantizer puts it after an activation. A quantized result's scale divides them, and not each
/// element, so a layer's kernel applies it for free.
struct Gain {
  static constexpr std::string_view name = "gain";
  static constexpr Traits traits{.min_inputs = 3, .max_inputs = 3};

  int64_t axis = 0;

  static void fields(auto& self, auto&& field) { field("axis", self.axis); }

  Gain reordered(const Permutation& order) const { return {inverse(order)[axis]}; }

  Shape line_of(const Shape& x) const {
    Shape line = Shape::filled(x.rank(), 1);
    line[axis] = x[axis];
    return line;
  }

  Type infer(Types in) const {
    for (const Type& type : in) require_float(type);
    check_axis(axis, in[0].shape);
    require(in[1].shape == line_of(in[0].shape) && in[2].shape == in[1].shape,
            "the gains and offsets do not fit an input of shape ", in[0].shape);
    return in[0];
  }

  void evaluate(Inputs in, View output) const {
    const auto [outer, size, inner] = AroundAxis(output.shape(), axis);
    for (int64_t run = 0; run < outer * size; ++run) {
      for (int64_t i = run * inner; i < (run + 1) * inner; ++i) {
        output.as<float>()[i] = std::fma(in[0].as<float>()[i], in[1].as<float>()[run % size],
                                         in[2].as<float>()[run % size]);
      }
    }
  }
};

}  // namespace edgewise
