#include <cmath>
#include <limits>
#include <numbers>

#include "formats/tflite/writer/spelling.h"

namespace edgewise::tflite_format {
namespace {

using U = UnaryFunction;

/// A float tensor of the draft, on which a formula can be written as it is.
struct Term {
  Draft& d;
  TensorId id;

  Term operator()(std::string_view builtin) const { return {d, d.map(builtin, id)}; }
  Term with(std::string_view builtin, Term other) const {
    return {d, d.map(builtin, id, other.id)};
  }
  Term with(std::string_view builtin, float other) const {
    return with(builtin, {d, d.number(other)});
  }

  Term operator+(auto other) const { return with("ADD", other); }
  Term operator-(auto other) const { return with("SUB", other); }
  Term operator*(auto other) const { return with("MUL", other); }
  Term operator/(auto other) const { return with("DIV", other); }
};

Term softplus(Term x) { return x("RELU") + ((x("ABS") * -1.0F)("EXP") + 1.0F)("LOG"); }

/// The normal distribution's lower tail is gelu(t) / t.
Term error_function(Term x) {
  const Term t =
      (x("ABS") * -std::numbers::sqrt2_v<float>).with("MINIMUM", -1e-10F).with("MAXIMUM", -6.0F);
  const Term gelu{x.d, x.d.add("GELU", {t.id}, x.d.type(t.id), {Options::gelu})};
  return x("SIGN") * (gelu / t * -2.0F + 1.0F);
}

/// For the functions that TFLite has no operator for.
Term formula(const Unary& f, Term x) {
  const auto other_leg = [&] { return (x * x * -1.0F + 1.0F)("SQRT"); };
  switch (f.function) {
    case U::silu: return x * x("LOGISTIC");
    case U::hard_sigmoid: return (x * (6 * f.alpha) + 6 * f.beta)("RELU6") * (1.0F / 6);
    case U::erf: return error_function(x);
    case U::softplus: return softplus(x);
    case U::mish: return x * softplus(x)("TANH");
    case U::elu: return x("RELU") + x.with("MINIMUM", 0.0F)("ELU") * f.alpha;
    case U::softsign: return x / (x("ABS") + 1.0F);
    case U::tan: return x("SIN") / x("COS");
    case U::asin: return x.with("ATAN2", other_leg());
    case U::acos: return other_leg().with("ATAN2", x);
    case U::atan: return x.with("ATAN2", x("SIGN") * 0.0F + 1.0F);
    case U::sinh: return (x("EXP") - (x * -1.0F)("EXP")) * 0.5F;
    case U::cosh: return (x("EXP") + (x * -1.0F)("EXP")) * 0.5F;
    case U::asinh: return x("SIGN") * (x("ABS") + (x * x + 1.0F)("SQRT"))("LOG");
    case U::acosh: return (x + (x * x - 1.0F)("SQRT"))("LOG");
    case U::atanh: return ((x + 1.0F) / (x * -1.0F + 1.0F))("LOG") * 0.5F;
    case U::expm1: return (x * 0.5F)("TANH") * (x("EXP") + 1.0F);
    case U::log1p: return (x + 1.0F)("LOG");
    default: throw Unsupported("it is not supported");
  }
}

TensorId clip(const Unary& f, const Spelling& s) {
  static const std::map<std::pair<float, float>, std::string_view> named{{{0, 6}, "RELU6"},
                                                                         {{-1, 1}, "RELU_N1_TO_1"}};
  if (const auto found = named.find({f.alpha, f.beta}); found != named.end()) {
    return s.d.add(found->second, {s.operand()}, s.storage());
  }
  TensorId x = s.d.stored_as(s.inputs[0], s.storage());
  const auto bound = [&](std::string_view builtin, float limit) {
    if (std::abs(limit) >= std::numeric_limits<float>::max()) return;
    x = s.d.map(builtin, x, s.d.stored_as(s.d.number(limit), s.storage()));
  };
  bound("MAXIMUM", f.alpha);
  bound("MINIMUM", f.beta);
  return x;
}

/// An integer kernel of `builtin` gives only the levels `fixed`.
TensorId with_fixed_levels(const Spelling& s, std::string_view builtin, const Levels& fixed) {
  return s.d.add(builtin, {s.operand()},
                 s.is_integer() ? file_type(fixed).with_shape(s.shape()) : s.storage());
}

}  // namespace

TensorId spell(const Unary& op, const Spelling& s) {
  static const std::map<U, std::string_view> of_floats{
      {U::sqrt, "SQRT"}, {U::floor, "FLOOR"}, {U::ceil, "CEIL"}, {U::round, "ROUND"},
      {U::sin, "SIN"},   {U::cos, "COS"},     {U::sign, "SIGN"}};
  const auto as = [&](std::string_view builtin, Settings options = {}) {
    return s.d.add(builtin, {s.operand()}, s.storage(), std::move(options));
  };
  switch (op.function) {
    case U::identity: return s.inputs[0];
    case U::fake_quantize:
      return s.d.stored_as(
          s.inputs[0],
          file_type(Levels{DType::int8, op.alpha, static_cast<int32_t>(op.beta) + INT8_MIN}));
    case U::relu: return as("RELU");
    case U::clip: return clip(op, s);
    case U::leaky_relu: return as("LEAKY_RELU", {Options::leaky_relu, {{0, op.alpha}}});
    case U::sigmoid: return with_fixed_levels(s, "LOGISTIC", {DType::int8, 1.0F / 256, INT8_MIN});
    case U::tanh: return with_fixed_levels(s, "TANH", {DType::int8, 1.0F / 128, 0});
    case U::hard_swish: return as("HARD_SWISH");
    case U::gelu:
    case U::gelu_tanh: return as("GELU", {Options::gelu, {{0, op.function == U::gelu_tanh}}});
    case U::exp: return as("EXP");
    case U::log: return as("LOG");
    case U::abs: return as("ABS");
    default: break;
  }
  if (op.function == U::elu && op.alpha == 1) return as("ELU");
  const auto found = of_floats.find(op.function);
  return found != of_floats.end() ? s.d.map(found->second, s.reals())
                                  : formula(op, {s.d, s.reals()}).id;
}

}  // namespace edgewise::tflite_format
