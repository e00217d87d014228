#pragma once

#include <limits>

#include "ir/ops/common.h"

namespace edgewise {

inline std::string unknown_operator(std::string_view op_type) {
  return cat("the operator ", op_type, " is not supported");
}

/// One output of an operator that Edgewise does not know. It has a type, but cannot be run.
struct Opaque {
  static constexpr std::string_view name = "opaque";
  static constexpr Traits traits{.max_inputs = std::numeric_limits<int>::max(), .host_only = true};

  std::string op_type;  ///< As the user's file spells it.
  int32_t output = 0;
  DType dtype = DType::float32;
  Shape shape;
  std::string cause = {};  ///< Why it cannot be run, if there is more to say.

  static void fields(auto& self, auto&& field) {
    field("op_type", self.op_type);
    field("output", self.output);
    field("dtype", self.dtype);
    field("shape", self.shape);
    field("cause", self.cause);
  }

  Type infer(Types /*in*/) const { return {dtype, shape, {}}; }

  std::string why() const { return cause.empty() ? unknown_operator(op_type) : cause; }

  void evaluate(Inputs /*in*/, View /*output*/) const { reject(why()); }
};

}  // namespace edgewise
