#pragma once

#include "ir/ops/common.h"

namespace edgewise {

/// The int64 positions of the `k` largest or smallest elements along the last axis, best first.
/// Among equals the lower position wins. NaN counts as larger than any number.
struct TopK {
  static constexpr std::string_view name = "top_k";
  static constexpr Traits traits{.host_only = true};

  int64_t k = 1;
  bool largest = true;

  static void fields(auto& self, auto&& field) {
    field("k", self.k);
    field("largest", self.largest);
  }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

}  // namespace edgewise
