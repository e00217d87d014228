#pragma once

#include "ir/ops/reduce.h"

namespace edgewise {

/// The running sum or product along one axis.
struct PrefixScan {
  static constexpr std::string_view name = "scan";
  static constexpr Traits traits{};

  Reduction kind = Reduction::sum;
  int64_t axis = 0;
  bool exclusive = false;  ///< An element is left out of its own result.
  bool reverse = false;    ///< Starts at the end.

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("axis", self.axis);
    field("exclusive", self.exclusive);
    field("reverse", self.reverse);
  }

  PrefixScan reordered(const Permutation& order) const {
    return {kind, inverse(order)[axis], exclusive, reverse};
  }

  Type infer(Types in) const {
    require(kind == Reduction::sum || kind == Reduction::product, "there is no running ", kind);
    require_reducible(kind, in[0]);
    check_axis(axis, in[0].shape);
    return in[0];
  }

  void evaluate(Inputs in, View output) const {
    with_element_type(output.type().dtype, [&]<class T>(T) { scan<T>(in[0], output); });
  }

 private:
  template <class T>
  void scan(ConstView input, View output) const {
    const auto [outer, size, inner] = AroundAxis(input.shape(), axis);
    for (int64_t line = 0; line < outer * inner; ++line) {
      const int64_t first = line / inner * size * inner + line % inner;
      Accumulator<T> before = kind == Reduction::product ? 1 : 0;
      for (int64_t i = 0; i < size; ++i) {
        const int64_t at = first + (reverse ? size - 1 - i : i) * inner;
        const Accumulator<T> after = combined(kind, before, input.as<T>()[at]);
        output.as<T>()[at] = static_cast<T>(exclusive ? before : after);
        before = after;
      }
    }
  }
};

}  // namespace edgewise
