#include "onnx/quantized.h"

namespace edgewise::onnx_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

/// A scale or zero point, as floats that broadcast against the data.
ValueId quantization_parameter(Conversion& c, size_t index) {
  require_support(c.integer("block_size", 0) == 0 && c.integer("output_dtype", 0) == 0,
                  "blocked or retyped quantization");
  if (!c.has_input(index)) return c.b.scalar(0);
  const ValueId values = c.b.cast(c.input(index), DType::float32);
  if (c.b.type(values).elements() == 1) return c.b.reshape(values, {});
  return along_axis(c.b, values, c.axis(1), c.shape(0).rank());
}

// The cast saturates, as the operator must.
ValueId quantize_linear(Conversion& c) {
  const ValueId steps = c.b.binary(B::divide, c.input(0), quantization_parameter(c, 1));
  const ValueId rounded = c.b.unary(U::round, steps);
  const ValueId level = c.b.binary(B::add, rounded, quantization_parameter(c, 2));
  return c.b.cast(level, c.has_input(2) ? c.b.type(c.input(2)).dtype : DType::uint8);
}

ValueId dequantize_linear(Conversion& c) {
  const ValueId level = c.b.cast(c.input(0), DType::float32);
  const ValueId steps = c.b.binary(B::subtract, level, quantization_parameter(c, 2));
  return c.b.binary(B::multiply, steps, quantization_parameter(c, 1));
}

}  // namespace

Converters quantized_converters() {
  return {
      {"DequantizeLinear", dequantize_linear},
      {"QuantizeLinear", quantize_linear},
  };
}

}  // namespace edgewise::onnx_format
