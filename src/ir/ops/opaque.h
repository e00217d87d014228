#pragma once

#include <limits>

#include "ir/ops/common.h"

namespace edgewise {

/// One output of an operator that Edgewise does not know. It has a type, but cannot be run.
struct Opaque {
  static constexpr std::string_view name = "opaque";
  static constexpr Traits traits{.max_inputs = std::numeric_limits<int>::max()};

  std::string op_type;  ///< As the user's file spells it.
  int32_t output = 0;
  DType dtype = DType::float32;
  Shape shape;

  static void fields(auto& self, auto&& field) {
    field("op_type", self.op_type);
    field("output", self.output);
    field("dtype", self.dtype);
    field("shape", self.shape);
  }

  Type infer(Types /*in*/) const { return {dtype, shape, {}}; }

  void evaluate(Inputs /*in*/, View /*output*/) const {
    reject("the operator ", op_type, " has no definition");
  }
};

}  // namespace edgewise
