#pragma once

#include <cmath>

#include "ir/ops/common.h"
#include "kernels/reference/scalar.h"
#include "kernels/strided.h"

namespace edgewise {

inline kernels::Walk broadcast_walk(const Shape& a, const Shape& b, const Shape& output) {
  return kernels::Walk::merged(output, broadcast_strides(a, output), broadcast_strides(b, output));
}

/// Sets each output element to `combine` of the two broadcast inputs' elements.
template <class In, class Out, class Combine>
void combine_broadcast(Inputs in, View output, Combine combine) {
  const kernels::Walk walk = broadcast_walk(in[0].shape(), in[1].shape(), output.shape());
  const int64_t length = walk.row_length();
  const int64_t a_step = walk.first.back();
  const int64_t b_step = walk.second.back();
  walk.for_each_row(0, walk.rows(), [&](int64_t row, int64_t a, int64_t b) {
    const In* left = in[0].as<In>() + a;
    const In* right = in[1].as<In>() + b;
    Out* y = output.as<Out>() + row * length;
    for (int64_t i = 0, end = length; i < end; ++i) {
      y[i] = static_cast<Out>(combine(left[i * a_step], right[i * b_step]));
    }
  });
}

/// Arithmetic with broadcasting. Integers wrap, and their division drops the fraction.
struct Binary {
  static constexpr std::string_view name = "binary";
  static constexpr Traits traits{.min_inputs = 2, .max_inputs = 2, .elementwise = true};

  BinaryFunction function = BinaryFunction::add;

  static void fields(auto& self, auto&& field) { field("function", self.function); }

  Type infer(Types in) const {
    require_same_dtype(in[0], in[1]);
    if (function == BinaryFunction::prelu) require_float(in[0]);
    return in[0].with_shape(broadcast(in[0].shape, in[1].shape));
  }

  void evaluate(Inputs in, View output) const {
    with_element_type(output.type().dtype, [&]<class T>(T) {
      combine_broadcast<T, T>(in, output, [this](T a, T b) {
        if constexpr (std::is_integral_v<T>) {
          return on_integers(a, b);
        } else {
          return scalar::apply(function, a, b);
        }
      });
    });
  }

 private:
  uint64_t on_integers(int64_t a, int64_t b) const {
    const auto wrapping = static_cast<uint64_t>(a);
    switch (function) {
      case BinaryFunction::add: return wrapping + b;
      case BinaryFunction::subtract: return wrapping - b;
      case BinaryFunction::multiply: return wrapping * b;
      case BinaryFunction::minimum: return std::min(a, b);
      case BinaryFunction::maximum: return std::max(a, b);
      case BinaryFunction::power: return integer_power(a, b);
      default: require(b != 0, "an integer is divided by zero");
    }
    if (function == BinaryFunction::divide) {
      return b == -1 ? -wrapping : static_cast<uint64_t>(a / b);
    }
    const int64_t rest = b == -1 ? 0 : a % b;
    if (function == BinaryFunction::remainder) return rest;
    return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  }

  static uint64_t integer_power(int64_t base, int64_t exponent) {
    require(base != 0 || exponent >= 0, "an integer is divided by zero");
    if (exponent < 0 && base != 1 && base != -1) return 0;
    uint64_t result = 1;
    auto square = static_cast<uint64_t>(base);
    for (auto bits = static_cast<uint64_t>(exponent); bits != 0; bits >>= 1, square *= square) {
      if ((bits & 1) != 0) result *= square;
    }
    return result;
  }
};

}  // namespace edgewise
