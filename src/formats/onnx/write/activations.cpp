#include <cfloat>
#include <numbers>

#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

Term clip(Draft& d, Term x, float low, float high) {
  low = std::max(low, -FLT_MAX);
  high = std::min(high, FLT_MAX);
  if (d.opset < 11) return d.map("Clip", {x}, {{"min", low}, {"max", high}});
  return d.map("Clip", {x, d.scalar(low), d.scalar(high)});
}

/// In the order of PyTorch's exports, which vendors' parsers look for.
Term gelu_in_parts(Draft& d, Term x, bool approximate) {
  constexpr float sqrt_2 = std::numbers::sqrt2_v<float>;
  Term curve = x;
  if (approximate) {
    const Term cube = d.binary(B::multiply, x, d.binary(B::multiply, x, x));
    const Term sum = d.binary(B::add, x, d.with_number(B::multiply, cube, 0.044715F));
    curve = d.unary(U::tanh,
                    d.with_number(B::multiply, sum, sqrt_2 * std::numbers::inv_sqrtpi_v<float>));
  } else {
    curve = d.unary(U::erf, d.with_number(B::divide, x, sqrt_2));
  }
  return d.with_number(B::multiply, d.binary(B::multiply, x, d.with_number(B::add, curve, 1)),
                       0.5F);
}

/// For the functions that ONNX calls as we do, but with a capital.
Term namesake(Draft& d, Term x, U function) {
  std::string name = cat(function);
  name[0] = static_cast<char>(name[0] - 'a' + 'A');
  constexpr std::array from_9{U::erf, U::sign, U::sinh, U::cosh, U::asinh, U::acosh, U::atanh};
  if (contains(from_9, function)) d.require_opset(9, name);
  if (function == U::round) d.require_opset(11, name);
  return d.map(name, {x});
}

}  // namespace

Term spell(Draft& d, const Unary& op, const Terms& in, const Type& /*out*/) {
  const Term x = in[0];
  const auto gated = [&](Term gate) { return d.binary(B::multiply, x, gate); };
  switch (op.function) {
    case U::identity: return x;
    case U::leaky_relu: return d.map("LeakyRelu", in, {{"alpha", op.alpha}});
    case U::elu: return d.map("Elu", in, {{"alpha", op.alpha}});
    case U::clip: return clip(d, x, op.alpha, op.beta);
    case U::silu: return gated(d.unary(U::sigmoid, x));
    case U::hard_sigmoid: return d.map("HardSigmoid", in, {{"alpha", op.alpha}, {"beta", op.beta}});
    case U::hard_swish:
      if (d.opset >= 14) return d.map("HardSwish", in);
      return gated(d.apply(Unary{{U::hard_sigmoid, 1.0F / 6, 0.5F}}, in));
    case U::mish:
      if (d.opset >= 18) return d.map("Mish", in);
      return gated(d.unary(U::tanh, d.unary(U::softplus, x)));
    case U::gelu:
    case U::gelu_tanh:
      if (d.opset < 20) return gelu_in_parts(d, x, op.function == U::gelu_tanh);
      return d.map("Gelu", in, {{"approximate", cat(op.function == U::gelu ? "none" : "tanh")}});
    case U::expm1: return d.with_number(B::subtract, d.unary(U::exp, x), 1);
    case U::log1p: return d.unary(U::log, d.with_number(B::add, x, 1));
    case U::fake_quantize: {
      const Quantization levels{{op.alpha}, static_cast<int32_t>(op.beta)};
      return dequantize_linear(d, quantize_linear(d, x, levels), levels);
    }
    default: return namesake(d, x, op.function);
  }
}

}  // namespace edgewise::onnx_format
