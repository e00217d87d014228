#include "formats/tflite/converters.h"

// Elementwise operators.

namespace edgewise::tflite_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

template <U Function>
ValueId unary(Conversion& c) {
  return c.b.unary(Function, c.float_input());
}

template <Activation Kind>
ValueId activation(Conversion& c) {
  return c.activated(c.input(0), Kind);
}

template <B Function>
ValueId binary(Conversion& c) {
  return c.b.add(Binary{Function}, c.all_inputs());
}

template <B Function, Options Kind>
ValueId activated_binary(Conversion& c) {
  return c.activated(binary<Function>(c), c.options(Kind).scalar<Activation>(0));
}

template <Comparison Kind, size_t Left = 0>
ValueId compare(Conversion& c) {
  return c.b.add(Compare{Kind}, {c.input(Left), c.input(1 - Left)});
}

ValueId is_zero(Conversion& c, ValueId x) { return c.b.add(Compare{}, {x, c.scalar_like(x, 0)}); }

ValueId squared(Conversion& c, ValueId x) { return c.b.binary(B::multiply, x, x); }

ValueId negated(Conversion& c) {
  return c.b.binary(B::multiply, c.input(0), c.scalar_like(c.input(0), -1));
}

ValueId absolute(Conversion& c) {
  const ValueId x = c.input(0);
  return c.b.type(x).dtype == DType::float32 ? c.b.unary(U::abs, x)
                                             : c.b.binary(B::maximum, x, negated(c));
}

ValueId sign(Conversion& c) {
  const DType dtype = c.b.type(c.input(0)).dtype;
  return c.b.cast(c.b.unary(U::sign, c.b.cast(c.input(0), DType::float32)), dtype);
}

ValueId sum_of_inputs(Conversion& c) {
  ValueId sum = c.input(0);
  for (size_t i = 1; i < c.node.inputs.size(); ++i) sum = c.b.binary(B::add, sum, c.input(i));
  return sum;
}

ValueId floor_divide(Conversion& c) {
  const ValueId x = c.input(0);
  if (c.b.type(x).dtype == DType::float32) return c.b.unary(U::floor, binary<B::divide>(c));
  const ValueId multiple = c.b.binary(B::subtract, x, binary<B::modulo>(c));
  return c.b.binary(B::divide, multiple, c.input(1));
}

ValueId reciprocal_root(Conversion& c) {
  return c.b.add(Binary{B::divide}, {c.b.scalar(1), unary<U::sqrt>(c)});
}

ValueId leaky_relu(Conversion& c) {
  return c.b.unary(U::leaky_relu, c.float_input(), c.options(Options::leaky_relu).scalar<float>(0));
}

ValueId gelu(Conversion& c) {
  return c.b.unary(c.options(Options::gelu).flag(0) ? U::gelu_tanh : U::gelu, c.float_input());
}

/// It sees a quantized tensor's integers, not what they stand for.
ValueId cast(Conversion& c) {
  require(c.has_input(0), "input 0 is missing");
  const DType to = stored_dtype(c.output_tensor());
  return c.b.cast(c.values.stored(c.node.inputs[0]), to);
}

/// The first form of SELECT, in which a vector of conditions chooses along the first axis.
ValueId select_rows(Conversion& c) {
  Shape shape = c.shape(0);
  if (shape.rank() == 1) {
    while (shape.rank() < c.shape(1).rank()) shape.push_back(1);
  }
  return c.b.add(Select{}, {c.b.reshape(c.input(0), shape), c.input(1), c.input(2)});
}

/// On real numbers nothing changes but the rounding, which follows every node.
ValueId change_storage(Conversion& c) { return c.float_input(); }

}  // namespace

Converters arithmetic_converters() {
  return {
      {"ABS", absolute},
      {"ADD", activated_binary<B::add, Options::add>},
      {"ADD_N", sum_of_inputs},
      {"CAST", cast},
      {"CEIL", unary<U::ceil>},
      {"COS", unary<U::cos>},
      {"DEQUANTIZE", change_storage},
      {"DIV", activated_binary<B::divide, Options::div>},
      {"ELU", [](Conversion& c) { return c.b.unary(U::elu, c.float_input(), 1); }},
      {"EQUAL", compare<Comparison::equal>},
      {"EXP", unary<U::exp>},
      {"FLOOR", unary<U::floor>},
      {"FLOOR_DIV", floor_divide},
      {"FLOOR_MOD", binary<B::modulo>},
      {"GELU", gelu},
      {"GREATER", compare<Comparison::less, 1>},
      {"GREATER_EQUAL", compare<Comparison::less_or_equal, 1>},
      {"HARD_SWISH", unary<U::hard_swish>},
      {"LEAKY_RELU", leaky_relu},
      {"LESS", compare<Comparison::less>},
      {"LESS_EQUAL", compare<Comparison::less_or_equal>},
      {"LOG", unary<U::log>},
      {"LOGICAL_AND", binary<B::minimum>},
      {"LOGICAL_NOT", [](Conversion& c) { return is_zero(c, c.input(0)); }},
      {"LOGICAL_OR", binary<B::maximum>},
      {"LOGISTIC", unary<U::sigmoid>},
      {"MAXIMUM", binary<B::maximum>},
      {"MINIMUM", binary<B::minimum>},
      {"MUL", activated_binary<B::multiply, Options::mul>},
      {"NEG", negated},
      {"NOT_EQUAL", [](Conversion& c) { return is_zero(c, compare<Comparison::equal>(c)); }},
      {"POW", binary<B::power>},
      {"PRELU", binary<B::prelu>},
      {"QUANTIZE", change_storage},
      {"RELU", activation<Activation::relu>},
      {"RELU6", activation<Activation::relu6>},
      {"RELU_0_TO_1", [](Conversion& c) { return c.b.unary(U::clip, c.float_input(), 0, 1); }},
      {"RELU_N1_TO_1", activation<Activation::relu_n1_to_1>},
      {"ROUND", unary<U::round>},
      {"RSQRT", reciprocal_root},
      {"SELECT", select_rows},
      {"SELECT_V2", [](Conversion& c) { return c.b.add(Select{}, c.all_inputs()); }},
      {"SIGN", sign},
      {"SIN", unary<U::sin>},
      {"SQRT", unary<U::sqrt>},
      {"SQUARE", [](Conversion& c) { return squared(c, c.input(0)); }},
      {"SQUARED_DIFFERENCE", [](Conversion& c) { return squared(c, binary<B::subtract>(c)); }},
      {"SUB", activated_binary<B::subtract, Options::sub>},
      {"TANH", unary<U::tanh>},
  };
}

}  // namespace edgewise::tflite_format
