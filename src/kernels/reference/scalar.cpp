#include "kernels/reference/scalar.h"

#include <algorithm>
#include <cmath>

#include "kernels/formulas.h"

namespace edgewise::scalar {
namespace {

double softplus(double x) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }

// In double, so that the float result does not depend on which libm computes it.
double apply_with_libm(const Pointwise& f, double x) {
  switch (f.function) {
    case UnaryFunction::erf: return std::erf(x);
    case UnaryFunction::softplus: return softplus(x);
    case UnaryFunction::elu: return x < 0 ? f.alpha * std::expm1(x) : x;
    case UnaryFunction::abs: return std::abs(x);
    case UnaryFunction::log: return std::log(x);
    case UnaryFunction::sqrt: return std::sqrt(x);
    case UnaryFunction::floor: return std::floor(x);
    case UnaryFunction::ceil: return std::ceil(x);
    case UnaryFunction::round: return std::nearbyint(x);
    case UnaryFunction::sin: return std::sin(x);
    case UnaryFunction::cos: return std::cos(x);
    case UnaryFunction::sign: return x == 0 || std::isnan(x) ? x : std::copysign(1.0, x);
    case UnaryFunction::softsign: return x / (1 + std::abs(x));
    case UnaryFunction::tan: return std::tan(x);
    case UnaryFunction::asin: return std::asin(x);
    case UnaryFunction::acos: return std::acos(x);
    case UnaryFunction::atan: return std::atan(x);
    case UnaryFunction::sinh: return std::sinh(x);
    case UnaryFunction::cosh: return std::cosh(x);
    case UnaryFunction::asinh: return std::asinh(x);
    case UnaryFunction::acosh: return std::acosh(x);
    case UnaryFunction::atanh: return std::atanh(x);
    case UnaryFunction::expm1: return std::expm1(x);
    case UnaryFunction::log1p: return std::log1p(x);
    default: return std::nan("");
  }
}

}  // namespace

float apply(const Pointwise& f, float x) {
  float y = 0;
  if (formulas::with_formula<float>(f, [&](auto formula) { y = formula(x); })) return y;
  if (const formulas::Bend* bend = formulas::bend_in(f)) {
    return formulas::bent(x, *bend,
                          [](float sum, float a, float b) { return std::fma(a, b, sum); });
  }
  return static_cast<float>(apply_with_libm(f, x));
}

float apply(BinaryFunction f, float a, float b) {
  float y = 0;
  if (formulas::with_formula<float>(f, [&](auto formula) { y = formula(a, b); })) return y;
  if (f == BinaryFunction::power) return static_cast<float>(std::pow(double{a}, double{b}));
  const float rest = std::fmod(a, b);
  if (f == BinaryFunction::remainder) return rest;
  return rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
}

float exp(float x) { return formulas::exp(x); }
float sigmoid(float x) { return formulas::sigmoid(x); }

int32_t round_to_level(float steps, int32_t zero_point, int32_t top) {
  if (std::isnan(steps)) return 0;
  const float level = std::nearbyint(steps) + static_cast<float>(zero_point);
  return static_cast<int32_t>(std::clamp(level, 0.0F, static_cast<float>(top)));
}

}  // namespace edgewise::scalar
