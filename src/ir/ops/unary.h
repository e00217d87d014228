#pragma once

#include "ir/ops/common.h"
#include "kernels/formulas.h"
#include "kernels/reference/scalar.h"

namespace edgewise {

/// Every activation. With `identity` it converts between float and quantized storage.
struct Unary : Pointwise {
  static constexpr std::string_view name = "unary";
  static constexpr Traits traits{.elementwise = true};

  static void fields(auto& self, auto&& field) {
    field("function", self.function);
    field("alpha", self.alpha);
    field("beta", self.beta);
  }

  static Type infer(Types in) {
    require_float(in[0]);
    return in[0];
  }

  void evaluate(Inputs in, View output) const {
    const auto map = [&](const auto& f) {
      std::transform(in[0].as<float>(), in[0].as<float>() + output.elements(), output.as<float>(),
                     f);
    };
    if (!formulas::with_formula<float>(*this, map)) {
      map([this](float x) { return scalar::apply(*this, x); });
    }
  }
};

}  // namespace edgewise
