#include <cmath>

#include "formats/tflite/writer/spelling.h"

namespace edgewise::tflite_format {
namespace {

using B = BinaryFunction;

std::string_view builtin_for(B function) {
  constexpr std::array by_function{"ADD",     "SUB",   "MUL", "DIV",       "MINIMUM",
                                   "MAXIMUM", "PRELU", "POW", "FLOOR_MOD", "FLOOR_MOD"};
  static_assert(by_function.size() == names(B{}).size());
  return by_function[static_cast<size_t>(function)];
}

/// An operand for an integer kernel. A float constant is one only if 256 levels hold it exactly,
/// as they do where it came from a quantized file.
std::optional<TensorId> in_8_bits(Draft& d, TensorId x) {
  if (d.type(x).is_quantized()) return x;
  const Tensor data = *d.tensors[x].data;
  const auto values = data.values<float>();
  float low = 0;
  float high = 0;
  for (const float value : values) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
  for (int steps = UINT8_MAX; steps > 0; --steps) {
    const float scale = (high > low ? high - low : 1) / static_cast<float>(steps);
    const auto on_grid = [&](float v) {
      return std::abs(v / scale - std::rint(v / scale)) < 1e-3F;
    };
    if (!std::isnormal(scale) || !std::ranges::all_of(values, on_grid)) continue;
    const auto zero = static_cast<int32_t>(std::lrint(-low / scale)) + INT8_MIN;
    return d.stored_as(x, file_type(Levels{DType::int8, scale, zero}));
  }
  return std::nullopt;
}

std::optional<TensorId> on_levels(B function, const Spelling& s) {
  const std::string_view builtin = builtin_for(function);
  if (function == B::minimum || function == B::maximum) {
    // These compare integers. Rounding keeps the order, so it may come first.
    const TensorId a = s.d.stored_as(s.inputs[0], s.result);
    return s.d.map(builtin, a, s.d.stored_as(s.inputs[1], s.result));
  }
  if (function != B::add && function != B::subtract && function != B::multiply &&
      function != B::prelu) {
    return std::nullopt;
  }
  const std::optional<TensorId> a = in_8_bits(s.d, s.inputs[0]);
  const std::optional<TensorId> b = in_8_bits(s.d, s.inputs[1]);
  return a && b ? std::optional(s.d.combine(builtin, *a, *b, s.result)) : std::nullopt;
}

TensorId on_reals(B function, Draft& d, TensorId a, TensorId b) {
  if (function != B::remainder) return d.map(builtin_for(function), a, b);
  const TensorId size = d.map("ABS", a);
  const TensorId rest = d.map("FLOOR_MOD", size, d.map("ABS", b));
  return d.map("MUL", rest, d.map("SIGN", a));
}

/// TFLite has few kernels for 8-bit integers, and no division or power for 64-bit ones.
TensorId on_integers(B function, const Spelling& s) {
  const DType dtype = s.result.dtype;
  if (dtype == DType::boolean && (function == B::minimum || function == B::maximum)) {
    return s.d.map(function == B::minimum ? "LOGICAL_AND" : "LOGICAL_OR", s.inputs[0], s.inputs[1]);
  }
  const bool divides = function == B::divide || function == B::power || function == B::remainder;
  const DType within = dtype == DType::int64 && !divides ? dtype : DType::int32;
  const TensorId a = s.d.cast(s.inputs[0], within);
  const TensorId b = s.d.cast(s.inputs[1], within);
  if (function != B::remainder) return s.d.cast(s.d.map(builtin_for(function), a, b), dtype);
  return s.d.cast(s.d.map("SUB", a, s.d.map("MUL", s.d.map("DIV", a, b), b)), dtype);
}

/// Real numbers as float32, and bytes as int32.
TensorId widened(Draft& d, TensorId x) {
  if (d.type(x).is_real()) return d.reals(x);
  return element_size(d.type(x).dtype) == 1 ? d.cast(x, DType::int32) : x;
}

}  // namespace

TensorId spell(const Binary& op, const Spelling& s) {
  if (!s.result.is_real()) return on_integers(op.function, s);
  if (const auto result = s.is_integer() ? on_levels(op.function, s) : std::nullopt) return *result;
  const TensorId a = s.reals(0);
  return on_reals(op.function, s.d, a, s.reals(1));
}

TensorId spell(const Bitwise& op, const Spelling& s) {
  require_support(op.function == BitFunction::bit_xor, "it");
  const TensorId a = widened(s.d, s.inputs[0]);
  require_support(s.d.type(a).dtype == DType::int32, "int64");
  return s.d.cast(s.d.map("BITWISE_XOR", a, widened(s.d, s.inputs[1])), s.result.dtype);
}

TensorId spell(const Cast& op, const Spelling& s) {
  return s.d.cast(s.d.type(s.inputs[0]).is_real() ? s.reals() : s.inputs[0], op.to);
}

TensorId spell(const Compare& op, const Spelling& s) {
  constexpr std::array builtins{"EQUAL", "LESS", "LESS_EQUAL"};
  const TensorId a = widened(s.d, s.inputs[0]);
  return s.d.combine(builtins[static_cast<size_t>(op.comparison)], a, widened(s.d, s.inputs[1]),
                     s.result);
}

TensorId spell(const Select& /*op*/, const Spelling& s) {
  require_support(s.result.shape.rank() <= 5, "choosing over more than 5 axes");
  const TensorId a = s.d.stored_as(s.inputs[1], s.result);
  return s.d.add("SELECT_V2", {s.inputs[0], a, s.d.stored_as(s.inputs[2], s.result)}, s.result);
}

}  // namespace edgewise::tflite_format
