#include <cmath>

#include "onnx/converters.h"
#include "onnx/spelling.h"

// Elementwise operators.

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
  if (c.b.type(c.input(0)).dtype == DType::float32) {
    return c.b.unary(U::clip, c.input(0), c.real("min", 1, -HUGE_VALF),
                     c.real("max", 2, HUGE_VALF));
  }
  const ValueId raised =
      c.has_input(1) ? c.b.binary(B::maximum, c.input(0), c.input(1)) : c.input(0);
  return c.has_input(2) ? c.b.binary(B::minimum, raised, c.input(2)) : raised;
}

ValueId power(Conversion& c) {
  const ValueId exponent = c.b.cast(c.input(1), DType::float32);
  const Tensor* known = c.b.graph.constant(exponent);
  if (known != nullptr && known->elements() == 1 && known->values<float>()[0] == 2 &&
      known->shape().rank() <= c.shape(0).rank()) {
    return c.b.binary(B::multiply, c.input(0), c.input(0));
  }
  return c.b.binary(B::power, c.float_input(), exponent);
}

ValueId modulo(Conversion& c) {
  require_support(!c.flag("fmod"), "a remainder with the dividend's sign");
  return binary<B::modulo>(c);
}

ValueId cast(Conversion& c) {
  const auto to = element_type(c.integer("to", 0));
  require_support(to.has_value(), "a cast to element type ", c.integer("to", 0));
  return c.b.cast(c.input(0), to->dtype);
}

ValueId gelu(Conversion& c) {
  return c.b.unary(c.text("approximate", "none") == "tanh" ? U::gelu_tanh : U::gelu, c.input(0));
}

}  // namespace

Converters arithmetic_converters() {
  return {
      {"Abs", [](Conversion& c) { return absolute(c.b, c.input(0)); }},
      {"Add", binary<B::add>},
      {"And", binary<B::minimum>},
      {"Cast", cast},
      {"CastLike", [](Conversion& c) { return c.b.cast(c.input(0), c.b.type(c.input(1)).dtype); }},
      {"Ceil", unary<U::ceil>},
      {"Clip", clip},
      {"Cos", unary<U::cos>},
      {"Div", binary<B::divide>},
      {"Elu", [](Conversion& c) { return c.b.unary(U::elu, c.input(0), c.real("alpha", 1)); }},
      {"Equal", compare<Comparison::equal>},
      {"Erf", unary<U::erf>},
      {"Exp", unary<U::exp>},
      {"Floor", unary<U::floor>},
      {"Gelu", gelu},
      {"Greater", compare<Comparison::less, 1>},
      {"GreaterOrEqual", compare<Comparison::less_or_equal, 1>},
      {"HardSigmoid",
       [](Conversion& c) {
         return c.b.unary(U::hard_sigmoid, c.input(0), c.real("alpha", 0.2F), c.real("beta", 0.5F));
       }},
      {"HardSwish", unary<U::hard_swish>},
      {"LeakyRelu",
       [](Conversion& c) { return c.b.unary(U::leaky_relu, c.input(0), c.real("alpha", 0.01F)); }},
      {"Less", compare<Comparison::less>},
      {"LessOrEqual", compare<Comparison::less_or_equal>},
      {"Log", unary<U::log>},
      {"Max", fold_inputs<B::maximum>},
      {"Min", fold_inputs<B::minimum>},
      {"Mish", unary<U::mish>},
      {"Mod", modulo},
      {"Mul", binary<B::multiply>},
      {"Neg", [](Conversion& c) { return c.b.binary(B::multiply, c.input(0), number(c, -1)); }},
      {"Not",
       [](Conversion& c) {
         return c.b.add(Compare{}, {c.input(0), number(c, 0)});
       }},
      {"Or", binary<B::maximum>},
      {"PRelu", binary<B::prelu>},
      {"Pow", power},
      {"Reciprocal",
       [](Conversion& c) { return c.b.binary(B::divide, c.b.scalar(1), c.input(0)); }},
      {"Relu", unary<U::relu>},
      {"Round", unary<U::round>},
      {"Sigmoid", unary<U::sigmoid>},
      {"Sign", sign},
      {"Sin", unary<U::sin>},
      {"Softplus", unary<U::softplus>},
      {"Sqrt", unary<U::sqrt>},
      {"Sub", binary<B::subtract>},
      {"Sum", fold_inputs<B::add>},
      {"Tanh", unary<U::tanh>},
      {"Where", [](Conversion& c) { return c.b.add(Select{}, c.all_inputs()); }},
  };
}

}  // namespace edgewise::onnx_format
