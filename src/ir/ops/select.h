#pragma once

#include <cstring>

#include "ir/ops/common.h"

namespace edgewise {

/// Inputs: a condition, the values where it holds, and the values where it does not.
struct Select {
  static constexpr std::string_view name = "select";
  static constexpr Traits traits{.min_inputs = 3, .max_inputs = 3, .elementwise = true};

  static void fields(auto& /*self*/, auto&& /*field*/) {}

  static Type infer(Types in) {
    require(in[0].dtype == DType::boolean, "the condition is ", in[0].dtype, ", not bool");
    require_same_dtype(in[1], in[2]);
    return in[1].with_shape(broadcast(in[0].shape, broadcast(in[1].shape, in[2].shape)));
  }

  static void evaluate(Inputs in, View output) {
    const Shape& shape = output.shape();
    const int64_t size = element_size(output.type().dtype);
    std::array<Strides, 3> strides;
    for (size_t i = 0; i < strides.size(); ++i) {
      strides[i] = broadcast_strides(in[i].shape(), shape);
    }
    for (int64_t i = 0; i < output.elements(); ++i) {
      const size_t chosen = in[0].as<uint8_t>()[offset_of(i, shape, strides[0])] != 0 ? 1 : 2;
      std::memcpy(output.data() + i * size,
                  in[chosen].data() + offset_of(i, shape, strides[chosen]) * size, size);
    }
  }
};

}  // namespace edgewise
