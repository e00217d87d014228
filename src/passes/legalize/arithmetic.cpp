#include <cmath>
#include <numbers>

#include "passes/legalize/parts.h"

namespace edgewise::legalizations {
namespace {

using B = BinaryFunction;
using U = UnaryFunction;

/// A value, with operators so that formulas read as formulas. Each use adds nodes.
struct Term {
  Builder* b;
  ValueId id;

  Term of(U function, float alpha = 0, float beta = 0) const {
    return {b, b->unary(function, id, alpha, beta)};
  }
  Term over(Reduction kind, int64_t axis) const { return {b, b->add(Reduce{kind, axis}, {id})}; }
  Term with(B function, Term other) const { return {b, b->binary(function, id, other.id)}; }
  Term number(float value) const { return {b, b->scalar(value)}; }
  Term reciprocal() const { return number(1) / *this; }

  Term operator+(Term other) const { return with(B::add, other); }
  Term operator-(Term other) const { return with(B::subtract, other); }
  Term operator*(Term other) const { return with(B::multiply, other); }
  Term operator/(Term other) const { return with(B::divide, other); }
  Term operator+(float value) const { return value == 0 ? *this : *this + number(value); }
  Term operator*(float value) const { return value == 1 ? *this : *this * number(value); }
};

/// Beyond this, adding a bound and taking it off again would lose the digits of x.
constexpr float largest_bound = 1e3F;

std::optional<Term> clip(Term x, float low, float high) {
  constexpr float unbounded = 1e30F;
  if (low >= high || (high > largest_bound && high < unbounded) ||
      (low < -largest_bound && low > -unbounded)) {
    return std::nullopt;
  }
  if (low > -unbounded) x = (x + -low).of(U::relu) + low;
  return high < unbounded ? (x * -1 + high).of(U::relu) * -1 + high : x;
}

std::optional<Term> in_parts(const Unary& f, Term x) {
  switch (f.function) {
    case U::identity: return x;
    case U::silu: return x * x.of(U::sigmoid);
    case U::hard_swish: return x * x.of(U::hard_sigmoid, 1.0F / 6, 0.5F);
    case U::hard_sigmoid: return (x * f.alpha + f.beta).of(U::clip, 0, 1);
    case U::clip: return clip(x, f.alpha, f.beta);
    case U::gelu: return x * ((x / x.number(std::numbers::sqrt2_v<float>)).of(U::erf) + 1) * 0.5F;
    case U::gelu_tanh: {
      const float root = std::sqrt(2 / std::numbers::pi_v<float>);
      return x * (((x * x * 0.044715F + 1) * x * root).of(U::tanh) + 1) * 0.5F;
    }
    case U::mish: return x * x.of(U::softplus).of(U::tanh);
    case U::softplus: return ((x.of(U::abs) * -1).of(U::exp) + 1).of(U::log) + x.of(U::relu);
    case U::softsign: return x / (x.of(U::abs) + 1);
    case U::leaky_relu: return x.with(B::prelu, x.number(f.alpha));
    case U::elu: {
      const Term positive = x.of(U::relu);
      return ((x - positive).of(U::exp) + -1) * f.alpha + positive;
    }
    case U::abs: return x.of(U::relu) * 2 - x;
    case U::tanh: return (x * 2).of(U::sigmoid) * 2 + -1;
    case U::tan: {
      const Term sine = x.of(U::sin);
      return sine / x.of(U::cos);
    }
    case U::expm1: return x.of(U::exp) + -1;
    case U::log1p: return (x + 1).of(U::log);
    default: return std::nullopt;
  }
}

std::optional<Term> power(Term x, float exponent) {
  if (exponent < 0) {
    const std::optional<Term> divisor = power(x, -exponent);
    return divisor ? std::optional(divisor->reciprocal()) : std::nullopt;
  }
  if (exponent == 0.5F) return x.of(U::sqrt);
  if (exponent == 1) return x;
  constexpr float most_factors = 4;
  const std::optional<Term> rest =
      exponent > 1 && exponent <= most_factors ? power(x, exponent - 1) : std::nullopt;
  return rest ? std::optional(*rest * x) : std::nullopt;
}

bool is_moderate(const Tensor* constant) {
  return constant == nullptr ||
         std::all_of(constant->values<float>().begin(), constant->values<float>().end(),
                     [](float value) { return std::abs(value) <= largest_bound; });
}

std::optional<Term> in_parts(B function, Term x, Term y) {
  const Graph& graph = x.b->graph;
  const std::optional<float> number = graph.number(y.id);
  const bool moderate = is_moderate(graph.constant(x.id)) && is_moderate(graph.constant(y.id));
  const bool keeps_shape = graph.shape(y.id).rank() <= graph.shape(x.id).rank();
  switch (function) {
    case B::subtract: return y * -1 + x;
    case B::divide:
      return graph.number(x.id) == 1.0F ? std::nullopt : std::optional(y.reciprocal() * x);
    case B::maximum: return moderate ? std::optional((y - x).of(U::relu) + x) : std::nullopt;
    case B::minimum: return moderate ? std::optional(x - (x - y).of(U::relu)) : std::nullopt;
    case B::prelu: return x.of(U::relu) * (y * -1 + 1) + x * y;
    case B::power: return number && keeps_shape ? power(x, *number) : std::nullopt;
    default: return std::nullopt;
  }
}

std::optional<Term> in_parts(const Reduce& op, Term x) {
  const auto count = static_cast<float>(x.b->shape(x.id)[op.axis]);
  switch (op.kind) {
    case Reduction::mean: return x.over(Reduction::sum, op.axis) * (1 / count);
    case Reduction::sum: return x.over(Reduction::mean, op.axis) * count;
    case Reduction::min: return (x * -1).over(Reduction::max, op.axis) * -1;
    default: return std::nullopt;
  }
}

std::optional<Term> in_parts(Builder& b, const Node& node) {
  const auto input = [&](size_t index) { return Term{&b, node.inputs[index]}; };
  const Term x = input(0);
  if (const auto* op = node.as<Unary>()) return in_parts(*op, x);
  if (const auto* op = node.as<Reduce>()) return in_parts(*op, x);
  if (const auto* op = node.as<Binary>()) return in_parts(op->function, x, input(1));
  if (const auto* op = node.as<Softmax>()) {
    const Term powers = (x - x.over(Reduction::max, op->axis)).of(U::exp);
    return powers / powers.over(Reduction::sum, op->axis);
  }
  if (const auto* op = node.as<LayerNorm>()) {
    const Term centred = x - x.over(Reduction::mean, op->axis);
    const Term variance = centred.with(B::power, x.number(2)).over(Reduction::mean, op->axis);
    return centred / (variance + op->epsilon).of(U::sqrt) * input(1) + input(2);
  }
  return std::nullopt;
}

}  // namespace

Result decompose(Builder& b, const Node& node) {
  if (!b.type(node.inputs[0]).is_real()) return std::nullopt;
  const std::optional<Term> result = in_parts(b, node);
  return result ? Result(result->id) : std::nullopt;
}

}  // namespace edgewise::legalizations
