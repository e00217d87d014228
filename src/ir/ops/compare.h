#pragma once

#include "ir/ops/binary.h"

namespace edgewise {

enum class Comparison { equal, less, less_or_equal };
constexpr auto names(Comparison) { return std::array{"equal", "less", "less_or_equal"}; }

struct Compare {
  static constexpr std::string_view name = "compare";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .elementwise = true};

  Comparison comparison = Comparison::equal;

  static void fields(auto& self, auto&& field) { field("comparison", self.comparison); }

  static Type infer(Types in) {
    require_same_dtype(in[0], in[1]);
    return {DType::boolean, broadcast(in[0].shape, in[1].shape), {}};
  }

  void evaluate(Inputs in, View output) const {
    with_element_type(in[0].type().dtype, [&]<class T>(T) {
      combine_broadcast<T, uint8_t>(in, output, [this](T a, T b) {
        if (comparison == Comparison::equal) return a == b;
        return comparison == Comparison::less ? a < b : a <= b;
      });
    });
  }
};

}  // namespace edgewise
