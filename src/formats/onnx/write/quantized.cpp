#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

Term convert(Draft& d, const std::string& op_type, Term x, const Quantization& levels, DType stored,
             DType result) {
  d.require_opset(10, op_type);
  const bool per_channel = levels.scales.size() > 1;
  const Shape shape = per_channel ? Shape{std::ssize(levels.scales)} : Shape{};
  const Ints zeros(levels.scales.size(), levels.zero_point);
  return d.emit(op_type,
                {x, d.constant(Tensor::floats(shape, levels.scales)),
                 d.constant(Tensor::integers(shape, zeros).converted(stored))},
                {result, d.shape(x), {}},
                per_channel ? Attributes{{"axis", int64_t{0}}} : Attributes{});
}

}  // namespace

Term quantize_linear(Draft& d, Term x, const Quantization& levels, DType stored) {
  if (stored == DType::uint16) d.require_opset(21, "a tensor of 16 bits");
  return convert(d, "QuantizeLinear", x, levels, stored, stored);
}

Term dequantize_linear(Draft& d, Term integers, const Quantization& levels) {
  if (d.dtype(integers) == DType::int4 && d.opset < 21) {
    integers = d.constant(d.tensors[integers].constant->converted(DType::int8));
  }
  if (levels.scales.size() == 1 || d.opset >= 13) {
    return convert(d, "DequantizeLinear", integers, levels, d.dtype(integers), DType::float32);
  }
  // Older opsets have no scale per channel. Only weights do, so this folds into a constant.
  Shape channels = Shape::filled(d.shape(integers).rank(), 1);
  channels[0] = std::ssize(levels.scales);
  const Term steps = d.with_number(BinaryFunction::subtract, d.cast(integers, DType::float32),
                                   static_cast<float>(levels.zero_point));
  return d.binary(BinaryFunction::multiply, steps,
                  d.constant(Tensor::floats(channels, levels.scales)));
}

}  // namespace edgewise::onnx_format
