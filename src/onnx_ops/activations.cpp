#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

namespace edgewise::onnx_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

template <U Function>
ValueId plain(Conversion& c) {
  return c.b.unary(Function, c.float_input());
}

ValueId relu(Conversion& c) {
  if (c.b.type(c.input(0)).is_real()) return plain<U::relu>(c);
  return c.b.binary(B::maximum, c.input(0), scalar_like(c.b, c.input(0), 0));
}

ValueId gelu(Conversion& c) {
  return c.text("approximate", "none") == "tanh" ? plain<U::gelu_tanh>(c) : plain<U::gelu>(c);
}

ValueId hard_sigmoid(Conversion& c) {
  return c.b.unary(U::hard_sigmoid, c.input(0), c.real("alpha", 0.2F), c.real("beta", 0.5F));
}

ValueId selu(Conversion& c) {
  const ValueId elu = c.b.unary(U::elu, c.input(0), c.real("alpha", 1.6732632F));
  return scaled(c.b, elu, c.real("gamma", 1.050701F));
}

ValueId celu(Conversion& c) {
  const float alpha = c.real("alpha", 1);
  require_support(alpha > 0, "an `alpha` that is not positive");
  return scaled(c.b, c.b.unary(U::elu, scaled(c.b, c.float_input(), 1 / alpha), 1), alpha);
}

ValueId swish(Conversion& c) {
  const float alpha = c.real("alpha", 1);
  if (alpha == 1) return plain<U::silu>(c);
  return c.b.binary(B::multiply, c.input(0), c.b.unary(U::sigmoid, scaled(c.b, c.input(0), alpha)));
}

ValueId thresholded_relu(Conversion& c) {
  const ValueId above = compared(c.b, Comparison::less, c.b.scalar(c.real("alpha", 1)), c.input(0));
  return c.b.add(Select{}, {above, c.input(0), c.b.scalar(0)});
}

ValueId shrink(Conversion& c) {
  const ValueId x = c.float_input();
  const float limit = c.real("lambd", 0.5F);
  const ValueId bias = c.b.scalar(c.real("bias", 0));
  const ValueId upper = c.b.add(Select{}, {compared(c.b, Comparison::less, c.b.scalar(limit), x),
                                           c.b.binary(B::subtract, x, bias), c.b.scalar(0)});
  return c.b.add(Select{}, {compared(c.b, Comparison::less, x, c.b.scalar(-limit)),
                            c.b.binary(B::add, x, bias), upper});
}

template <Converter Gate>
ValueId gated(Conversion& c) {
  return c.b.binary(B::multiply, Gate(c), c.input(1));
}

}  // namespace

Converters activation_converters() {
  return {
      {"Celu", celu},
      {"Elu", [](Conversion& c) { return c.b.unary(U::elu, c.input(0), c.real("alpha", 1)); }},
      {"GeGLU", gated<gelu>},
      {"Gelu", gelu},
      {"HardSigmoid", hard_sigmoid},
      {"HardSwish", plain<U::hard_swish>},
      {"LeakyRelu",
       [](Conversion& c) { return c.b.unary(U::leaky_relu, c.input(0), c.real("alpha", 0.01F)); }},
      {"Mish", plain<U::mish>},
      {"PRelu", [](Conversion& c) { return c.b.binary(B::prelu, c.input(0), c.input(1)); }},
      {"Relu", relu},
      {"Selu", selu},
      {"Shrink", shrink},
      {"Sigmoid", plain<U::sigmoid>},
      {"Softplus", plain<U::softplus>},
      {"Softsign", plain<U::softsign>},
      {"SwiGLU", gated<swish>},
      {"Swish", swish},
      {"Tanh", plain<U::tanh>},
      {"ThresholdedRelu", thresholded_relu},
  };
}

}  // namespace edgewise::onnx_format
