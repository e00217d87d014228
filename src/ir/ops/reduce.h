#pragma once

#include <limits>

#include "ir/ops/common.h"

namespace edgewise {

enum class Reduction { sum, mean, min, max, product };
constexpr auto names(Reduction) { return std::array{"sum", "mean", "min", "max", "product"}; }

/// What elements of type T are combined in.
template <class T>
using Accumulator = std::conditional_t<std::is_integral_v<T>, int64_t, double>;

/// One step of a reduction. Integers wrap.
template <class T>
Accumulator<T> combined(Reduction kind, Accumulator<T> a, T b) {
  using Wrapping = std::conditional_t<std::is_integral_v<T>, uint64_t, double>;
  if (kind == Reduction::min) return std::min<Accumulator<T>>(a, b);
  if (kind == Reduction::max) return std::max<Accumulator<T>>(a, b);
  const auto left = static_cast<Wrapping>(a);
  // NOLINTNEXTLINE(bugprone-signed-char-misuse,cert-str34-c): an int8 is a number here.
  const auto right = static_cast<Wrapping>(b);
  return static_cast<Accumulator<T>>(kind == Reduction::product ? left * right : left + right);
}

/// The result for no elements. T stores `dtype`.
template <class T>
T neutral_element(Reduction kind, DType dtype) {
  using Limits = std::numeric_limits<T>;
  if (kind == Reduction::max) return Limits::has_infinity ? -Limits::infinity() : Limits::lowest();
  if (kind != Reduction::min) return kind == Reduction::product ? 1 : 0;
  if (dtype == DType::boolean) return 1;
  return Limits::has_infinity ? Limits::infinity() : Limits::max();
}

inline void require_reducible(Reduction kind, const Type& type) {
  if (kind == Reduction::mean) require_float(type);
  require(kind != Reduction::sum || type.dtype != DType::boolean, "bools cannot be added up");
}

/// Shrinks one axis to size 1. One at a time, so that no layout can change the order of a sum.
struct Reduce {
  static constexpr std::string_view name = "reduce";
  static constexpr Traits traits{};

  Reduction kind = Reduction::sum;
  int64_t axis = 0;

  static void fields(auto& self, auto&& field) {
    field("kind", self.kind);
    field("axis", self.axis);
  }

  Reduce reordered(const Permutation& order) const { return {kind, inverse(order)[axis]}; }

  Type infer(Types in) const {
    require_reducible(kind, in[0]);
    check_axis(axis, in[0].shape);
    Type type = in[0];
    type.shape[axis] = 1;
    return type;
  }

  void evaluate(Inputs in, View output) const {
    with_element_type(output.type().dtype, [&]<class T>(T) { reduce<T>(in[0], output); });
  }

 private:
  template <class T>
  void reduce(ConstView input, View output) const {
    const auto [outer, size, inner] = AroundAxis(input.shape(), axis);
    const T neutral = neutral_element<T>(kind, output.type().dtype);
    for (int64_t line = 0; line < outer * inner; ++line) {
      const int64_t first = line / inner * size * inner + line % inner;
      const T* x = input.as<T>();
      // NOLINTNEXTLINE(bugprone-signed-char-misuse,cert-str34-c): an int8 is a number here.
      auto result = static_cast<Accumulator<T>>(size > 0 ? x[first] : neutral);
      for (int64_t i = 1; i < size; ++i) result = combined(kind, result, x[first + i * inner]);
      if (kind == Reduction::mean) result /= static_cast<Accumulator<T>>(size);
      output.as<T>()[line] = static_cast<T>(result);
    }
  }
};

}  // namespace edgewise
