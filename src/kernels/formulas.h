#pragma once

#include <cstdint>

#include "kernels/functions.h"

// Formulas that hold for a float and for a vector of floats alike. They use only correctly rounded
// operations in a fixed order, and the build forbids contraction, so every CPU gets the same bits.

namespace edgewise::formulas {

template <class Real>
struct BitsOf {
  // NOLINTNEXTLINE(modernize-use-using): GCC drops the attribute from a dependent alias.
  typedef uint32_t type __attribute__((vector_size(sizeof(Real))));
};
template <>
struct BitsOf<float> {
  using type = uint32_t;
};

template <class Real>
[[gnu::always_inline]] inline Real splat(float value) {
  return value - Real{};  // Unlike adding zero, this keeps the sign of -0 and compiles to nothing.
}

template <class Condition, class Real>
[[gnu::always_inline]] inline Real choose(Condition holds, Real yes, Real no) {
  return holds ? yes : no;
}

/// Both give `b` if either is NaN, as the x86 instructions do. GCC misses those beside a constant.
template <bool Larger, class Real>
[[gnu::always_inline]] inline Real extreme(Real a, Real b) {
#if defined(__AVX2__) && !defined(__clang__)
  if constexpr (requires { __builtin_ia32_maxps256(a, b); }) {
    return Larger ? __builtin_ia32_maxps256(a, b) : __builtin_ia32_minps256(a, b);
  }
#endif
#if defined(__AVX512F__) && !defined(__clang__)
  if constexpr (requires { __builtin_ia32_maxps512_mask(a, b, a, -1, 4); }) {
    constexpr int usual_rounding = 4;
    return Larger ? __builtin_ia32_maxps512_mask(a, b, a, -1, usual_rounding)
                  : __builtin_ia32_minps512_mask(a, b, a, -1, usual_rounding);
  }
#endif
  if constexpr (Larger) return a > b ? a : b;
  return a < b ? a : b;
}
template <class Real>
[[gnu::always_inline]] inline Real smaller(Real a, Real b) {
  return extreme<false>(a, b);
}
template <class Real>
[[gnu::always_inline]] inline Real larger(Real a, Real b) {
  return extreme<true>(a, b);
}

/// Keeps NaN.
template <class Real>
[[gnu::always_inline]] inline Real clamp(Real x, float low, float high) {
  return smaller(splat<Real>(high), larger(splat<Real>(low), x));
}

/// Added to a float below 2^22, this rounds it half to even and leaves the integer in the low bits.
inline constexpr float rounding_bias = 0x1.8p23F;
inline constexpr uint32_t rounding_bias_bits = __builtin_bit_cast(uint32_t, rounding_bias);

inline constexpr float exp_vanishes = -104;  ///< From here down, `exp` gives 0.

/// e^x as 2^n * e^r with |r| <= ln(2) / 2, where seven Taylor terms reach float precision.
template <class Real>
[[gnu::always_inline]] inline Real exp(Real x) {
  using Bits = typename BitsOf<Real>::type;
  constexpr float log2_e = 0x1.715476p0F;
  constexpr float ln2_head = 0x1.62e4p-1F;  // Short, so that its product with n is exact.
  constexpr float ln2_tail = 0x1.7f7d1cp-20F;
  x = clamp(x, exp_vanishes, 89.0F);
  const Real biased = x * log2_e + rounding_bias;
  const Real n = biased - rounding_bias;
  const Real r = x - n * ln2_head - n * ln2_tail;
  Real series = r * (1.0F / 5040) + 1.0F / 720;
  series = series * r + 1.0F / 120;
  series = series * r + 1.0F / 24;
  series = series * r + 1.0F / 6;
  series = series * r + 0.5F;
  series = series * r + 1.0F;
  series = series * r + 1.0F;
  // 2^n itself may not be a normal float, but its two halves are.
  const Bits exponents = __builtin_bit_cast(Bits, biased) - rounding_bias_bits + 2 * 127;
  const Bits half = exponents >> 1;
  return series * __builtin_bit_cast(Real, half << 23) *
         __builtin_bit_cast(Real, (exponents - half) << 23);
}

template <class Real>
[[gnu::always_inline]] inline Real sigmoid(Real x) {
  return 1.0F / (1.0F + exp(-x));
}

/// The form with e^2x cancels near zero, where five terms of Lambert's continued fraction do not.
template <class Real>
[[gnu::always_inline]] inline Real tanh(Real x) {
  const Real square = x * x;
  const Real shortfall =
      square * (square * 14.0F + 315.0F) / ((square * 15.0F + 420.0F) * square + 945.0F);
  const Real magnitude = 1.0F - 2.0F / (exp(larger(x, -x) * 2.0F) + 1.0F);
  return choose(square < 0.5F, x * (1.0F - shortfall), choose(x < 0.0F, -magnitude, magnitude));
}

/// The normal distribution's tail beyond |x| is t * exp(P(t) - x * x / 2), with P fitted to 6e-8.
template <class Real>
[[gnu::always_inline]] inline Real gelu(Real x) {
  constexpr float over_sqrt_8 = 0.353553391F;
  const Real t = 1.0F / (1.0F + larger(x, -x) * over_sqrt_8);
  Real fitted = t * 0.159100831F - 0.757407825F;
  fitted = fitted * t + 1.33532084F;
  fitted = fitted * t - 0.931408009F;
  fitted = fitted * t + 0.111748815F;
  fitted = fitted * t - 0.0992118857F;
  fitted = fitted * t + 0.0681602073F;
  fitted = fitted * t + 0.37976997F;
  fitted = fitted * t + 0.999412348F;
  fitted = fitted * t - 1.95863241F;
  const Real tail = t * exp(fitted - x * x * 0.5F);
  return x * choose(x < 0.0F, tail, 1.0F - tail);
}

/// (1 + tanh(u)) / 2 is the sigmoid of 2u.
template <class Real>
[[gnu::always_inline]] inline Real gelu_tanh(Real x) {
  constexpr float sqrt_8_over_pi = 1.59576912F;
  return x * sigmoid((x + x * x * x * 0.044715F) * sqrt_8_over_pi);
}

/// tanh(log(1 + e)) is n / (n + 2), with n = e * (e + 2).
template <class Real>
[[gnu::always_inline]] inline Real mish(Real x) {
  const Real e = exp(smaller(x, splat<Real>(20)));
  const Real n = e * (e + 2.0F);
  return x * (n / (n + 2.0F));
}

/// SiLU, GELU and hard swish are a ReLU less |x| times a gate that fades. With a parabola or its
/// square for the gate, they are nearly as quick as a table, and err far less than a rounding to 8
/// bits does. Stored models depend on these numbers.
struct Bend {
  float reach;  ///< |x| counts up to here.
  float parabola[3];
  bool is_squared;
};

/// Null for other functions. SiLU's errs by 0.005 up to |x| = 3 and by 0.02 beyond, GELU's by
/// 0.005.
[[gnu::always_inline]] inline const Bend* bend_of(UnaryFunction function) {
  static constexpr Bend of_silu{5.803227F, {0.01884548F, -0.2235863F, 0.7198929F}, true};
  static constexpr Bend of_gelu{2.784428F, {0.05023962F, -0.3928242F, 0.7381571F}, true};
  static constexpr Bend of_hard_swish{3, {0, -1.0F / 6, 0.5F}, false};
  if (function == UnaryFunction::silu) return &of_silu;
  if (function == UnaryFunction::hard_swish) return &of_hard_swish;
  return function == UnaryFunction::gelu || function == UnaryFunction::gelu_tanh ? &of_gelu
                                                                                 : nullptr;
}

[[gnu::always_inline]] inline const Bend* bend_in(const Pointwise& f) {
  return f.alpha == 1 ? bend_of(f.function) : nullptr;
}

/// `multiply_add(sum, a, b)` rounds once.
template <class Real, class MultiplyAdd>
[[gnu::always_inline]] inline Real bent(Real x, const Bend& bend, MultiplyAdd multiply_add) {
  using Bits = typename BitsOf<Real>::type;
  constexpr uint32_t sign = uint32_t{1} << 31;
  // Negative, so that the last step adds.
  const Real t = larger(__builtin_bit_cast(Real, __builtin_bit_cast(Bits, x) | sign),
                        splat<Real>(-bend.reach));
  Real gate = multiply_add(splat<Real>(-bend.parabola[1]), t, splat<Real>(bend.parabola[0]));
  gate = multiply_add(splat<Real>(bend.parabola[2]), t, gate);
  if (bend.is_squared) gate *= gate;
  return multiply_add(larger(Real{}, x), t, gate);
}

/// Calls `use` with `f` as a callable on Real. Returns false for a Bend, and for a function that
/// needs libm.
template <class Real, class Use>
[[gnu::always_inline]] inline bool with_formula(const Pointwise& f, Use&& use) {
  if (bend_in(f) != nullptr) return false;
  const float alpha = f.alpha;
  const float beta = f.beta;
  switch (f.function) {
    case UnaryFunction::identity: use([](Real x) { return x; }); break;
    case UnaryFunction::relu: use([](Real x) { return larger(Real{}, x); }); break;
    case UnaryFunction::leaky_relu:
      use([=](Real x) { return choose(x < 0.0F, x * alpha, x); });
      break;
    case UnaryFunction::clip: use([=](Real x) { return clamp(x, alpha, beta); }); break;
    case UnaryFunction::sigmoid: use([](Real x) { return sigmoid(x); }); break;
    case UnaryFunction::tanh: use([](Real x) { return tanh(x); }); break;
    case UnaryFunction::silu: use([](Real x) { return x / (1.0F + exp(-x)); }); break;
    case UnaryFunction::hard_sigmoid:
      use([=](Real x) { return clamp(x * alpha + beta, 0, 1); });
      break;
    case UnaryFunction::hard_swish:
      use([](Real x) { return x * clamp(x * (1.0F / 6) + 0.5F, 0, 1); });
      break;
    case UnaryFunction::exp: use([](Real x) { return exp(x); }); break;
    case UnaryFunction::gelu: use([](Real x) { return gelu(x); }); break;
    case UnaryFunction::gelu_tanh: use([](Real x) { return gelu_tanh(x); }); break;
    case UnaryFunction::mish: use([](Real x) { return mish(x); }); break;
    case UnaryFunction::fake_quantize:
      use([=](Real x) {
        return (clamp(x / alpha, -beta, 255 - beta) + rounding_bias - rounding_bias) * alpha;
      });
      break;
    default: return false;
  }
  return true;
}

/// Calls `use` with `f` as a callable on two Reals. Returns false for a function that needs libm.
template <class Real, class Use>
[[gnu::always_inline]] inline bool with_formula(BinaryFunction f, Use&& use) {
  switch (f) {
    case BinaryFunction::add: use([](Real a, Real b) { return a + b; }); break;
    case BinaryFunction::subtract: use([](Real a, Real b) { return a - b; }); break;
    case BinaryFunction::multiply: use([](Real a, Real b) { return a * b; }); break;
    case BinaryFunction::divide: use([](Real a, Real b) { return a / b; }); break;
    case BinaryFunction::minimum: use([](Real a, Real b) { return smaller(b, a); }); break;
    case BinaryFunction::maximum: use([](Real a, Real b) { return larger(b, a); }); break;
    case BinaryFunction::prelu:
      use([](Real a, Real b) { return choose(a < 0.0F, a * b, a); });
      break;
    default: return false;
  }
  return true;
}

}  // namespace edgewise::formulas
