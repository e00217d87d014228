#include <cmath>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Elementwise arithmetic and logic.

namespace edgewise::onnx_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

template <U Function>
ValueId unary(Conversion& c) {
  return c.b.unary(Function, c.float_input());
}

template <B Function>
ValueId fold_inputs(Conversion& c) {
  ValueId result = c.input(0);
  for (size_t i = 1; i < c.inputs.size(); ++i) result = c.b.binary(Function, result, c.input(i));
  return result;
}

template <B Function>
ValueId binary(Conversion& c) {
  return c.b.binary(Function, c.input(0), c.input(1));
}

template <Comparison Kind, size_t Left = 0>
ValueId compare(Conversion& c) {
  return c.b.add(Compare{Kind}, {c.input(Left), c.input(1 - Left)});
}

ValueId number(Conversion& c, float value) { return scalar_like(c.b, c.input(0), value); }

ValueId sign(Conversion& c) {
  if (c.b.type(c.input(0)).is_real()) return unary<U::sign>(c);
  return c.b.binary(B::minimum, c.b.binary(B::maximum, c.input(0), number(c, -1)), number(c, 1));
}

ValueId clip(Conversion& c) {
  const auto is_known = [&](size_t index) {
    return !c.has_input(index) || c.b.graph.constant(c.input(index)) != nullptr;
  };
  if (c.b.type(c.input(0)).is_real() && is_known(1) && is_known(2)) {
    return c.b.unary(U::clip, c.input(0), c.real("min", 1, -HUGE_VALF),
                     c.real("max", 2, HUGE_VALF));
  }
  const ValueId raised =
      c.has_input(1) ? c.b.binary(B::maximum, c.input(0), c.input(1)) : c.input(0);
  return c.has_input(2) ? c.b.binary(B::minimum, raised, c.input(2)) : raised;
}

ValueId power(Conversion& c) {
  const Type base = c.b.type(c.input(0));
  const ValueId exponent = c.b.cast(c.input(1), DType::float32);
  const Tensor* known = c.b.graph.constant(exponent);
  if (known != nullptr && known->elements() == 1 && known->values<float>()[0] == 2 &&
      known->shape().rank() <= base.shape.rank()) {
    return c.b.binary(B::multiply, c.input(0), c.input(0));
  }
  if (!base.is_real() && !c.b.type(c.input(1)).is_real()) {
    return c.b.binary(B::power, c.input(0), c.b.cast(c.input(1), base.dtype));
  }
  return c.b.cast(c.b.binary(B::power, c.b.cast(c.input(0), DType::float32), exponent), base.dtype);
}

ValueId mean(Conversion& c) {
  return c.b.binary(B::divide, fold_inputs<B::add>(c),
                    number(c, static_cast<float>(c.inputs.size())));
}

ValueId modulo(Conversion& c) {
  return c.flag("fmod") ? binary<B::remainder>(c) : binary<B::modulo>(c);
}

/// The low `bits` of each element, held in a wider type because graphs have none of that width.
ValueId wrapped(Conversion& c, int bits, bool is_signed) {
  const int64_t period = int64_t{1} << bits;
  const ValueId lowest = integer_scalar(c.b, is_signed ? -period / 2 : 0);
  const ValueId raised = c.b.binary(B::subtract, index_input(c, 0), lowest);
  const ValueId rest = c.b.binary(B::modulo, raised, integer_scalar(c.b, period));
  return c.b.cast(c.b.binary(B::add, rest, lowest), bits < 32 ? DType::int32 : DType::int64);
}

ValueId cast(Conversion& c) {
  enum Code { uint16 = 4, int16 = 5, uint32 = 12 };
  const int64_t code = c.integer("to", 0);
  if (code == uint16) return c.b.cast(wrapped(c, 16, false), DType::uint16);
  if (code == int16) return wrapped(c, 16, true);
  if (code == uint32) return wrapped(c, 32, false);
  const auto to = element_type(code);
  require_support(to.has_value(), "a cast to element type ", code);
  return c.b.cast(c.input(0), to->dtype);
}

ValueId negation(Builder& b, ValueId truths) {
  return compared(b, Comparison::equal, truths, scalar_like(b, truths, 0));
}

ValueId is_nan(Conversion& c) {
  return negation(c.b, compared(c.b, Comparison::equal, c.input(0), c.input(0)));
}

ValueId is_infinite(Conversion& c) {
  // Nothing equals NaN.
  const auto equals = [&](std::string_view flag, float infinity) {
    const ValueId wanted = c.b.scalar(c.flag(flag, true) ? infinity : NAN);
    return compared(c.b, Comparison::equal, c.float_input(), wanted);
  };
  const ValueId positive = equals("detect_positive", HUGE_VALF);
  return c.b.binary(B::maximum, positive, equals("detect_negative", -HUGE_VALF));
}

template <BitFunction Function>
ValueId bitwise(Conversion& c) {
  return c.b.add(Bitwise{Function}, {c.input(0), c.input(1)});
}

ValueId complement(Conversion& c) {
  const ValueId ones = c.b.cast(integer_scalar(c.b, -1), c.b.type(c.input(0)).dtype);
  return c.b.add(Bitwise{BitFunction::bit_xor}, {c.input(0), ones});
}

}  // namespace

Converters arithmetic_converters() {
  return {
      {"Abs", [](Conversion& c) { return absolute(c.b, c.input(0)); }},
      {"Acos", unary<U::acos>},
      {"Acosh", unary<U::acosh>},
      {"Add", binary<B::add>},
      {"And", binary<B::minimum>},
      {"Asin", unary<U::asin>},
      {"Asinh", unary<U::asinh>},
      {"Atan", unary<U::atan>},
      {"Atanh", unary<U::atanh>},
      {"BitwiseAnd", bitwise<BitFunction::bit_and>},
      {"BitwiseNot", complement},
      {"BitwiseOr", bitwise<BitFunction::bit_or>},
      {"BitwiseXor", bitwise<BitFunction::bit_xor>},
      {"Cast", cast},
      {"CastLike", [](Conversion& c) { return c.b.cast(c.input(0), c.b.type(c.input(1)).dtype); }},
      {"Ceil", unary<U::ceil>},
      {"Clip", clip},
      {"Cos", unary<U::cos>},
      {"Cosh", unary<U::cosh>},
      {"Div", binary<B::divide>},
      {"Equal", compare<Comparison::equal>},
      {"Erf", unary<U::erf>},
      {"Exp", unary<U::exp>},
      {"Expm1", unary<U::expm1>},
      {"Floor", unary<U::floor>},
      {"Greater", compare<Comparison::less, 1>},
      {"GreaterOrEqual", compare<Comparison::less_or_equal, 1>},
      {"IsInf", is_infinite},
      {"IsNaN", is_nan},
      {"Less", compare<Comparison::less>},
      {"LessOrEqual", compare<Comparison::less_or_equal>},
      {"Log", unary<U::log>},
      {"Log1p", unary<U::log1p>},
      {"Max", fold_inputs<B::maximum>},
      {"Mean", mean},
      {"Min", fold_inputs<B::minimum>},
      {"Mod", modulo},
      {"Mul", binary<B::multiply>},
      {"Neg", [](Conversion& c) { return c.b.binary(B::multiply, c.input(0), number(c, -1)); }},
      {"Not", [](Conversion& c) { return negation(c.b, c.input(0)); }},
      {"Or", binary<B::maximum>},
      {"Pow", power},
      {"Reciprocal",
       [](Conversion& c) { return c.b.binary(B::divide, c.b.scalar(1), c.input(0)); }},
      {"Round", unary<U::round>},
      {"Sign", sign},
      {"Sin", unary<U::sin>},
      {"Sinh", unary<U::sinh>},
      {"Sqrt", unary<U::sqrt>},
      {"Sub", binary<B::subtract>},
      {"Sum", fold_inputs<B::add>},
      {"Tan", unary<U::tan>},
      {"Where", [](Conversion& c) { return c.b.add(Select{}, c.all_inputs()); }},
      {"Xor", bitwise<BitFunction::bit_xor>},
  };
}

}  // namespace edgewise::onnx_format
