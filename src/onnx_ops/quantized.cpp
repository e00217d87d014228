#include "onnx_ops/translator.h"

#include "ir/levels.h"
#include "onnx_ops/converters.h"

namespace edgewise::onnx_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

/// The inputs at `index` and after it: a scale, and perhaps a zero point.
class Parameters {
 public:
  Parameters(Conversion& c, size_t index, int64_t axis) : c_(c), index_(index), axis_(axis) {}

  /// Null unless they are two constants for 8-bit integers.
  std::optional<Levels> levels(DType dtype) const {
    const auto is_number = [&](size_t i) {
      return c_.b.graph.constant(c_.input(i)) != nullptr && c_.shape(i).product() == 1;
    };
    const bool has_zero = c_.has_input(index_ + 1);
    if ((dtype != DType::uint8 && dtype != DType::int8) || !is_number(index_) ||
        (has_zero && !is_number(index_ + 1)) || !(c_.constant_floats(index_)[0] > 0)) {
      return std::nullopt;
    }
    return Levels{dtype, c_.constant_floats(index_)[0],
                  has_zero ? small_integer(c_.constant_integers(index_ + 1)[0]) : 0};
  }

  ValueId scale_for(ValueId x) const { return against(x, index_); }
  ValueId zero_for(ValueId x) const { return against(x, index_ + 1); }

 private:
  ValueId against(ValueId x, size_t index) const {
    if (!c_.has_input(index)) return c_.b.scalar(0);
    const ValueId values = c_.b.cast(c_.input(index), DType::float32);
    if (c_.shape(index).product() == 1) return c_.b.reshape(values, {});
    return c_.shape(index).rank() == 1
               ? along_axis(c_.b, values, small_integer(axis_), c_.b.shape(x).rank())
               : values;
  }

  Conversion& c_;
  size_t index_;
  int64_t axis_;
};

ValueId less_zero(Builder& b, ValueId q, const Parameters& p) {
  return b.binary(B::subtract, b.cast(q, DType::float32), p.zero_for(q));
}

/// The input at `index`, which its scale and zero point follow, as real numbers.
ValueId reals(Conversion& c, size_t index, int64_t axis = 1) {
  const ValueId q = c.input(index);
  const Parameters p(c, index + 1, axis);
  const std::optional<Levels> levels = p.levels(c.b.type(q).dtype);
  if (levels && c.b.graph.constant(q) == nullptr) return reals_of(c.b, q, *levels);
  return c.b.binary(B::multiply, less_zero(c.b, q, p), p.scale_for(q));
}

/// `x` as integers, by the scale at `index` and the zero point after it.
ValueId integers(Conversion& c, ValueId x, size_t index, DType fallback, int64_t axis = 1) {
  const DType dtype = c.has_input(index + 1) ? c.b.type(c.input(index + 1)).dtype : fallback;
  const Parameters p(c, index, axis);
  if (const std::optional<Levels> levels = p.levels(dtype)) {
    const ValueId rounded = rounded_to(c.b, x, *levels);
    c.b.graph.values[rounded].name = c.node.outputs[0];  // The integers themselves seldom survive.
    return integers_of(c.b, rounded, *levels);
  }
  const ValueId steps = c.b.unary(U::round, c.b.binary(B::divide, x, p.scale_for(x)));
  const ValueId sum = c.b.binary(B::add, steps, p.zero_for(x));
  // The cast saturates, but an int16 is held in 32 bits.
  return c.b.cast(dtype == DType::int32 ? c.b.unary(U::clip, sum, INT16_MIN, INT16_MAX) : sum,
                  dtype);
}

ValueId integers_like_input(Conversion& c, ValueId x, size_t index) {
  return integers(c, x, index, c.b.type(c.input(0)).dtype);
}

/// The float operator `op_type` on these operands, with the node's attributes.
ValueId as_float(Conversion& c, std::string_view op_type, std::span<const ValueId> operands,
                 int64_t opset = 13) {
  Conversion inner{c.b, c.node, opset, {operands.begin(), operands.end()}, {}};
  return converters().at(op_type)(inner);
}

ValueId quantize_linear(Conversion& c) {
  require_support(c.integer("block_size", 0) == 0, "blocked quantization");
  const int64_t code = c.integer("output_dtype", 0);
  const auto to = element_type(code);
  require_support(
      code == 0 || (to && (element_size(to->dtype) == 1 || to->name.ends_with("int16"))),
      "quantizing to element type ", code);
  return integers(c, c.b.cast(c.input(0), DType::float32), 1, to ? to->dtype : DType::uint8,
                  c.integer("axis", 1));
}

ValueId dequantize_linear(Conversion& c) {
  require_support(c.integer("block_size", 0) == 0, "blocked quantization");
  return reals(c, 0, c.integer("axis", 1));
}

/// The int32 bias at `index`, in steps of the input's scale times the weights'.
ValueId real_bias(Conversion& c, size_t index) {
  const ValueId step = c.b.binary(B::multiply, c.input(1), c.input(4));
  return c.b.binary(B::multiply, c.b.cast(c.input(index), DType::float32), step);
}

ValueId qlinear_conv(Conversion& c) {
  std::vector operands{reals(c, 0), reals(c, 3, 0)};
  if (c.has_input(8)) operands.push_back(real_bias(c, 8));
  return integers_like_input(c, as_float(c, "Conv", operands), 6);
}

ValueId qlinear_matmul(Conversion& c) {
  return integers_like_input(c, as_float(c, "MatMul", std::array{reals(c, 0, -2), reals(c, 3, -1)}),
                             6);
}

ValueId qlinear_gemm(Conversion& c) {
  std::vector operands{reals(c, 0), reals(c, 3, c.flag("transB") ? 0 : 1)};
  if (c.has_input(6)) {
    operands.push_back(c.b.binary(B::multiply, real_bias(c, 6), c.b.scalar(c.real("alpha", 1))));
  }
  const ValueId product = as_float(c, "Gemm", operands);
  return c.has_input(7) ? integers_like_input(c, product, 7) : product;
}

template <B Function>
ValueId qlinear_binary(Conversion& c) {
  const ValueId first = reals(c, 0);
  return integers_like_input(c, c.b.binary(Function, first, reals(c, 3)), 6);
}

/// QLinearSigmoid and its kind: the operator that the rest of the name gives.
ValueId one_operand(Conversion& c) {
  require_support(!c.flag("channels_last"), "`channels_last`");
  const std::string& type = c.node.op_type;
  const std::string op_type =
      type.substr(type.find("QLinear") + std::string_view("QLinear").size());
  return integers_like_input(
      c, as_float(c, op_type, std::array{reals(c, 0)}, c.integer("opset", 13)), 3);
}

ValueId qlinear_concat(Conversion& c) {
  std::vector<ValueId> operands;
  for (size_t index = 2; index < c.inputs.size(); index += 3) operands.push_back(reals(c, index));
  return integers(c, as_float(c, "Concat", operands), 0, DType::uint8);
}

/// ConvInteger and MatMulInteger. Their float sums are exact up to 2^24.
ValueId integer_product(Conversion& c, std::string_view op_type, int64_t x_axis, int64_t w_axis) {
  const std::array operands{less_zero(c.b, c.input(0), {c, 1, x_axis}),
                            less_zero(c.b, c.input(1), {c, 2, w_axis})};
  return c.b.cast(as_float(c, op_type, operands), DType::int32);
}

ValueId dynamic_quantize(Conversion& c) {
  Builder& b = c.b;
  const ValueId all = b.reshape(c.float_input(), {c.shape(0).product()});
  const auto end = [&](Reduction kind, B function) {
    return b.binary(function, b.reshape(b.add(Reduce{kind, 0}, {all}), {}), b.scalar(0));
  };
  const ValueId low = end(Reduction::min, B::minimum);
  const ValueId span = b.binary(B::subtract, end(Reduction::max, B::maximum), low);
  const ValueId scale = b.add(Select{}, {b.add(Compare{}, {span, b.scalar(0)}), b.scalar(1),
                                         b.binary(B::divide, span, b.scalar(UINT8_MAX))});
  const auto steps = [&](ValueId x) { return b.unary(U::round, b.binary(B::divide, x, scale)); };
  const ValueId zero = b.unary(U::abs, steps(low));
  c.outputs = {b.cast(b.binary(B::add, steps(c.input(0)), zero), DType::uint8), scale,
               b.cast(zero, DType::uint8)};
  return c.outputs.front();
}

}  // namespace

Converters quantized_converters() {
  return {
      {"ConvInteger", [](Conversion& c) { return integer_product(c, "Conv", 1, 0); }},
      {"DequantizeLinear", dequantize_linear},
      {"DynamicQuantizeLinear", dynamic_quantize},
      {"MatMulInteger", [](Conversion& c) { return integer_product(c, "MatMul", -2, -1); }},
      {"QLinearConv", qlinear_conv},
      {"QLinearMatMul", qlinear_matmul},
      {"QuantizeLinear", quantize_linear},
      {"com.microsoft::DequantizeLinear", dequantize_linear},
      {"com.microsoft::QGemm", qlinear_gemm},
      {"com.microsoft::QLinearAdd", qlinear_binary<B::add>},
      {"com.microsoft::QLinearAveragePool", one_operand},
      {"com.microsoft::QLinearConcat", qlinear_concat},
      {"com.microsoft::QLinearGlobalAveragePool", one_operand},
      {"com.microsoft::QLinearLeakyRelu", one_operand},
      {"com.microsoft::QLinearMul", qlinear_binary<B::multiply>},
      {"com.microsoft::QLinearSigmoid", one_operand},
      {"com.microsoft::QLinearSoftmax", one_operand},
      {"com.microsoft::QuantizeLinear", quantize_linear},
  };
}

}  // namespace edgewise::onnx_format
