#pragma once

#include "ir/ops/common.h"

namespace edgewise {

struct Cast {
  static constexpr std::string_view name = "cast";
  static constexpr Traits traits{.elementwise = true};

  DType to = DType::float32;

  static void fields(auto& self, auto&& field) { field("to", self.to); }

  Type infer(Types in) const { return {to, in[0].shape, {}}; }
  static void evaluate(Inputs in, View output) { convert_elements(in[0], output); }
};

}  // namespace edgewise
