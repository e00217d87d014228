#pragma once

#include <limits>

#include "ir/custom.h"
#include "ir/ops/common.h"

namespace edgewise {

inline constexpr std::string_view how_to_define =
    "export the model without it, define it as an ONNX local function, or name a --plugin that "
    "defines it";

inline std::string unknown_operator(std::string_view op_type) {
  return cat("the operator ", op_type, " is not supported");
}

/// One output of an operator that Edgewise does not know. It runs only while the user's own
/// definition is registered.
struct Opaque {
  static constexpr std::string_view name = "opaque";
  static constexpr Traits traits{.max_inputs = std::numeric_limits<int>::max(), .host_only = true};

  std::string op_type;  ///< As the user's file spells it.
  int32_t output = 0;
  DType dtype = DType::float32;
  Shape shape;
  std::string cause = {};               ///< Why it cannot be run, if there is more to say.
  std::optional<CustomCall> call = {};  ///< Null if no definition could run it.

  static void fields(auto& self, auto&& field) {
    field("op_type", self.op_type);
    field("output", self.output);
    field("dtype", self.dtype);
    field("shape", self.shape);
    field("cause", self.cause);
    field("call", self.call);
  }

  Type infer(Types in) const {
    constexpr int32_t most_outputs = 1 << 16;
    require(!call || (std::count(call->given.begin(), call->given.end(), true) <= std::ssize(in) &&
                      output >= 0 && output < call->outputs && call->outputs <= most_outputs),
            "its inputs or outputs are not those of its call");
    return {dtype, shape, {}};
  }

  bool can_run() const { return call && is_defined(op_type); }

  std::string why() const { return cause.empty() ? unknown_operator(op_type) : cause; }

  void evaluate(Inputs in, View result) const {
    if (!can_run()) reject(why());
    evaluate_custom(op_type, *call, in, output, result);
  }
};

}  // namespace edgewise
