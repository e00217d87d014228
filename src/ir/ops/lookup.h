#pragma once

#include "ir/ops/common.h"

namespace edgewise {

/// Inputs: bytes and a table of 256 bytes. A compiled model's form of a quantized Unary.
struct Lookup {
  static constexpr std::string_view name = "lookup";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .moves_data = true};

  static void fields(auto& /*self*/, auto&& /*field*/) {}

  /// The output is made of the table's elements, so it is stored as they are.
  static Type infer(Types in) {
    require(element_size(in[0].dtype) == 1 && element_size(in[1].dtype) == 1 &&
                in[1].shape == Shape{256},
            "a lookup takes bytes and a table of 256 bytes");
    return in[1].with_shape(in[0].shape);
  }

  static void evaluate(Inputs in, View output) {
    std::transform(in[0].as<uint8_t>(), in[0].as<uint8_t>() + output.elements(),
                   output.as<uint8_t>(), [&](uint8_t x) { return in[1].as<uint8_t>()[x]; });
  }
};

}  // namespace edgewise
