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
    std::array<Strides, 3> strides;
    for (size_t i = 0; i < strides.size(); ++i) {
      strides[i] = broadcast_strides(in[i].shape(), shape);
    }
    const int64_t length = shape.rank() > 0 ? shape.back() : 1;
    const auto step = [&](size_t i) { return shape.rank() > 0 ? strides[i].back() : 0; };
    with_element_type(output.type().dtype, [&]<class T>(T) {
      for (int64_t first = 0; first < output.elements(); first += length) {
        const uint8_t* holds = in[0].as<uint8_t>() + offset_of(first, shape, strides[0]);
        const T* yes = in[1].as<T>() + offset_of(first, shape, strides[1]);
        const T* no = in[2].as<T>() + offset_of(first, shape, strides[2]);
        const std::array steps{step(0), step(1), step(2)};
        T* row = output.as<T>() + first;
        for (int64_t i = 0; i < length; ++i) {
          row[i] = holds[i * steps[0]] != 0 ? yes[i * steps[1]] : no[i * steps[2]];
        }
      }
    });
  }
};

}  // namespace edgewise
