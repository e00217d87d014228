#pragma once

#include <array>

namespace edgewise {

enum class UnaryFunction {
  identity,
  relu,
  leaky_relu,
  clip,
  sigmoid,
  silu,
  hard_sigmoid,
  hard_swish,
  exp,
  tanh,
  erf,
  gelu,
  gelu_tanh,
  softplus,
  mish,
  elu,
  abs,
  log,
  sqrt,
  floor,
  ceil,
  round,
  sin,
  cos,
  fake_quantize,
  sign,
  softsign,
  tan,
  asin,
  acos,
  atan,
  sinh,
  cosh,
  asinh,
  acosh,
  atanh,
  expm1,
  log1p
};
constexpr auto names(UnaryFunction) {
  return std::array{"identity",      "relu",       "leaky_relu", "clip",  "sigmoid", "silu",
                    "hard_sigmoid",  "hard_swish", "exp",        "tanh",  "erf",     "gelu",
                    "gelu_tanh",     "softplus",   "mish",       "elu",   "abs",     "log",
                    "sqrt",          "floor",      "ceil",       "round", "sin",     "cos",
                    "fake_quantize", "sign",       "softsign",   "tan",   "asin",    "acos",
                    "atan",          "sinh",       "cosh",       "asinh", "acosh",   "atanh",
                    "expm1",         "log1p"};
}

/// A function of one real number. `fake_quantize` rounds to the uint8 levels that have the scale
/// `alpha` and the zero point `beta`. With an `alpha` of 1, one that has a Bend is computed by
/// that.
struct Pointwise {
  UnaryFunction function = UnaryFunction::identity;
  float alpha = 0;  ///< The slope of leaky_relu and hard_sigmoid, elu's factor, clip's lower bound.
  float beta = 0;   ///< The offset of hard_sigmoid, clip's upper bound.
};

/// The result of `modulo` has the divisor's sign, as in Python; that of `remainder` has the
/// dividend's, as in C.
enum class BinaryFunction {
  add,
  subtract,
  multiply,
  divide,
  minimum,
  maximum,
  prelu,
  power,
  modulo,
  remainder
};
constexpr auto names(BinaryFunction) {
  return std::array{"add",     "subtract", "multiply", "divide", "minimum",
                    "maximum", "prelu",    "power",    "modulo", "remainder"};
}

}  // namespace edgewise
