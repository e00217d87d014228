#pragma once

#include "ir/ops/common.h"

namespace edgewise {

enum class Reduction { sum, mean, min, max };
constexpr auto names(Reduction) { return std::array{"sum", "mean", "min", "max"}; }

/// Shrinks one axis to size 1. One at a time, so that no layout can change the order of a sum.
struct Reduce {
  static constexpr std::string_view name = "reduce";
  static constexpr Traits traits{};

  Reduction kind = Reduction::sum;
  int64_t axis = 0;

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("axis", self.axis);
  }

  Reduce reordered(const Permutation& order) const { return {kind, inverse(order)[axis]}; }

  Type infer(Types in) const {
    require_float(in[0]);
    check_axis(axis, in[0].shape);
    require(in[0].shape[axis] > 0, "an empty axis cannot be reduced");
    Type type = in[0];
    type.shape[axis] = 1;
    return type;
  }

  void evaluate(Inputs in, View output) const {
    const auto [outer, size, inner] = AroundAxis(in[0].shape(), axis);
    for (int64_t line = 0; line < outer * inner; ++line) {
      const float* x = in[0].as<float>() + line / inner * size * inner + line % inner;
      double result = x[0];
      for (int64_t i = 1; i < size; ++i) result = combine(result, x[i * inner]);
      if (kind == Reduction::mean) result /= static_cast<double>(size);
      output.as<float>()[line] = static_cast<float>(result);
    }
  }

 private:
  double combine(double a, double b) const {
    if (kind == Reduction::min) return std::min(a, b);
    return kind == Reduction::max ? std::max(a, b) : a + b;
  }
};

}  // namespace edgewise
