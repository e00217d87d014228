#include "formats/onnx/write/encode.h"
#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

using B = BinaryFunction;

/// Few operators take such integers.
bool is_narrow(DType dtype) { return element_size(dtype) <= 2; }

Term extreme(Draft& d, bool largest, const Terms& in, const Type& out) {
  if (d.opset >= (out.is_real() ? 8 : 12)) return d.emit(largest ? "Max" : "Min", in, out);
  return d.apply(Select{}, {d.less(in[0], in[1]), in[largest ? 1 : 0], in[largest ? 0 : 1]});
}

Term remainder(Draft& d, const Terms& in, const Type& out) {
  d.require_opset(10, "Mod");
  return d.emit("Mod", in, out, {{"fmod", flag(true)}});
}

/// ONNX has it only for integers.
Term modulo(Draft& d, const Terms& in, const Type& out) {
  d.require_opset(10, "Mod");
  if (!out.is_real()) return d.emit("Mod", in, out, {{"fmod", flag(false)}});
  const Term rest = remainder(d, in, out);
  const Term signed_rest = d.binary(B::multiply, rest, d.unary(UnaryFunction::sign, in[1]));
  return d.apply(Select{}, {d.less(signed_rest, d.scalar(0)), d.binary(B::add, rest, in[1]), rest});
}

/// Squares and multiplies, for the opsets whose Pow takes only floats.
Term integer_power(Draft& d, Term base, Term exponent) {
  constexpr int exponent_bits = 6;  // With more, any base but 0, 1 and -1 overflows.
  const Term one = d.scalar(1, d.dtype(base));
  const Term zero = d.scalar(0, d.dtype(base));
  // The highest bit stands for all those above it too.
  const float top = 1 << exponent_bits;
  const Term low_bits = d.with_number(B::modulo, exponent, top);
  const Term all_low = d.apply(Compare{}, {low_bits, exponent});
  Term bits = d.apply(Select{}, {all_low, exponent, d.with_number(B::add, low_bits, top)});
  Term result = one;
  for (int bit = 0; bit <= exponent_bits; ++bit) {
    const Term is_set = d.less(zero, d.with_number(B::modulo, bits, 2));
    result = d.binary(B::multiply, result, d.apply(Select{}, {is_set, base, one}));
    base = d.binary(B::multiply, base, base);
    bits = d.with_number(B::divide, bits, 2);
  }
  return result;
}

/// Takes the operands apart bit by bit, for the opsets before 18. The top bit counts negatively.
Term bitwise_in_parts(Draft& d, BitFunction function, const Terms& in, const Type& out) {
  Term a = d.cast(in[0], DType::int64);
  Term b = d.cast(in[1], DType::int64);
  const auto take_bit = [&](Term& x) {
    const Term bit = d.with_number(B::modulo, x, 2);
    x = d.with_number(B::divide, d.binary(B::subtract, x, bit), 2);
    return bit;
  };
  Term both = d.scalar(0, DType::int64);
  for (int64_t bit = 0; bit < 8 * element_size(out.dtype); ++bit) {
    const Term first = take_bit(a);
    const Term common = d.binary(B::multiply, first, take_bit(b));
    const std::array weight{static_cast<int64_t>(uint64_t{1} << bit)};
    both = d.binary(B::add, both,
                    d.binary(B::multiply, common, d.constant(Tensor::integers({}, weight))));
  }
  both = d.cast(both, out.dtype);
  if (function == BitFunction::bit_and) return both;
  const Term either = d.binary(B::add, d.binary(B::subtract, in[0], both), in[1]);
  return function == BitFunction::bit_or ? either : d.binary(B::subtract, either, both);
}

}  // namespace

Term widened(Draft& d, Term x) { return is_narrow(d.dtype(x)) ? d.cast(x, DType::int32) : x; }

Term spell(Draft& d, const Binary& op, const Terms& in, const Type& out) {
  if (out.dtype == DType::boolean && (op.function == B::minimum || op.function == B::maximum)) {
    return d.emit(op.function == B::minimum ? "And" : "Or", in, out);
  }
  if (is_narrow(out.dtype)) {
    return d.cast(d.apply(op, {widened(d, in[0]), widened(d, in[1])}), out.dtype);
  }
  switch (op.function) {
    case B::add: return d.emit("Add", in, out);
    case B::subtract: return d.emit("Sub", in, out);
    case B::multiply: return d.emit("Mul", in, out);
    case B::divide: return d.emit("Div", in, out);
    case B::minimum:
    case B::maximum: return extreme(d, op.function == B::maximum, in, out);
    case B::prelu: return d.emit("PRelu", {expanded(d, in[0], out.shape), in[1]}, out);
    case B::modulo: return modulo(d, in, out);
    case B::remainder: return remainder(d, in, out);
    case B::power: break;
  }
  return out.is_real() || d.opset >= 12 ? d.emit("Pow", in, out) : integer_power(d, in[0], in[1]);
}

Term spell(Draft& d, const Bitwise& op, const Terms& in, const Type& out) {
  const std::string name = std::array{"And", "Or", "Xor"}[static_cast<size_t>(op.function)];
  if (out.dtype == DType::boolean) return d.emit(name, in, out);
  if (d.opset >= 18) return d.emit("Bitwise" + name, in, out);
  return bitwise_in_parts(d, op.function, in, out);
}

Term spell(Draft& d, const Cast& op, const Terms& in, const Type& out) {
  Term x = in[0];
  if (d.dtype(x) == op.to) return x;
  // Ours saturates, and ONNX leaves open what becomes of a float that is out of range.
  if (d.type(x).is_real() && is_narrow(op.to) && op.to != DType::boolean) {
    const float low = op.to == DType::int8 ? INT8_MIN : 0;
    x = d.apply(
        Unary{{UnaryFunction::clip, low, op.to == DType::uint16 ? UINT16_MAX : low + UINT8_MAX}},
        {x});
  }
  return d.emit("Cast", {x}, out, {{"to", element_code(op.to)}});
}

Term spell(Draft& d, const Compare& op, const Terms& in, const Type& out) {
  const Terms wide{widened(d, in[0]), widened(d, in[1])};
  const bool real = d.type(in[0]).is_real();
  if (op.comparison == Comparison::equal) {
    if (real) d.require_opset(11, "Equal on floats");
    return d.emit("Equal", wide, out);
  }
  if (!real) d.require_opset(9, "Less on integers");
  if (op.comparison == Comparison::less) return d.emit("Less", wide, out);
  if (d.opset >= 12) return d.emit("LessOrEqual", wide, out);
  return d.emit("Or", {d.less(wide[0], wide[1]), d.apply(Compare{}, wide)}, out);
}

Term spell(Draft& d, const Select& op, const Terms& in, const Type& out) {
  d.require_opset(9, "Where");
  if (!is_narrow(out.dtype)) return d.emit("Where", in, out);
  return d.cast(d.apply(op, {in[0], widened(d, in[1]), widened(d, in[2])}), out.dtype);
}

}  // namespace edgewise::onnx_format
