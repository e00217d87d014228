#pragma once

#include "ir/ops/binary.h"

namespace edgewise {

enum class BitFunction { bit_and, bit_or, bit_xor };
constexpr auto names(BitFunction) { return std::array{"bit_and", "bit_or", "bit_xor"}; }

/// Combines the bits of two integers, with broadcasting.
struct Bitwise {
  static constexpr std::string_view name = "bitwise";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .elementwise = true};

  BitFunction function = BitFunction::bit_and;

  static void fields(auto& self, auto&& field) { field("function", self.function); }

  static Type infer(Types in) {
    require_same_dtype(in[0], in[1]);
    require(!in[0].is_real(), "expected integers, found ", in[0].dtype);
    return in[0].with_shape(broadcast(in[0].shape, in[1].shape));
  }

  void evaluate(Inputs in, View output) const {
    with_element_type(output.type().dtype, [&]<class T>(T) {
      if constexpr (std::is_integral_v<T>) {
        combine_broadcast<T, T>(in, output, [this](T a, T b) {
          if (function == BitFunction::bit_and) return a & b;
          return function == BitFunction::bit_or ? a | b : a ^ b;
        });
      }
    });
  }
};

}  // namespace edgewise
