#include "formats/tflite/writer/spelling.h"

// Matrix products, normalizations and reductions.

namespace edgewise::tflite_format {
namespace {

/// Exchanges `axis` and the last axis, and so undoes itself.
Permutation to_last(int64_t axis, int rank) {
  Permutation order = identity_order(rank);
  std::swap(order[axis], order[rank - 1]);
  return order;
}

TensorId fully_connected(const Spelling& s) {
  const TensorId x = s.reals(0);
  const TensorId weights = s.d.transpose(s.reals(1), {1, 0});
  const TensorId bias = s.d.constant(Tensor(Type::float32({s.result.shape.back()})));
  return s.d.add("FULLY_CONNECTED", {x, weights, bias}, Type::float32(s.result.shape),
                 {Options::fully_connected, {{dense_options::keep_axes, s.shape().rank() > 2}}});
}

}  // namespace

TensorId reduced(Draft& d, std::string_view builtin, TensorId x, const PerAxis& axes,
                 const Type& storage) {
  Shape shape = d.shape(x);
  for (const int64_t axis : axes) shape[axis] = 1;
  return d.add(builtin, {x, d.integers(axes)}, storage.with_shape(shape),
               {Options::reducer, {{0, true}}});
}

TensorId spell(const MatMul& /*op*/, const Spelling& s) {
  const bool integer = s.is_integer() && s.d.type(s.inputs[0]).is_quantized();
  if (!integer && s.d.tensors[s.inputs[1]].data && s.shape(1).rank() == 2) {
    return fully_connected(s);
  }
  require_support(s.result.shape.rank() <= 5, "a MatMul with more than 5 axes");
  const Settings options{Options::batch_matmul};
  if (integer) return s.d.add("BATCH_MATMUL", s.inputs, s.result, options);
  return s.d.add("BATCH_MATMUL", {s.reals(0), s.reals(1)}, Type::float32(s.result.shape), options);
}

TensorId spell(const Softmax& op, const Spelling& s) {
  const Permutation order = to_last(op.axis, s.shape().rank());
  const TensorId x = s.d.transpose(s.operand(), order);
  const Type storage =
      s.is_integer() ? file_type(Levels{DType::int8, 1.0F / 256, INT8_MIN}) : Type{};
  const TensorId result =
      s.d.add("SOFTMAX", {x}, storage.with_shape(s.d.shape(x)), {Options::softmax, {{0, 1.0F}}});
  return s.d.transpose(result, order);
}

TensorId spell(const Gain& /*op*/, const Spelling& s) {
  return s.d.map("ADD", s.d.map("MUL", s.reals(), s.reals(1)), s.reals(2));
}

TensorId spell(const LayerNorm& op, const Spelling& s) {
  Draft& d = s.d;
  const auto mean = [&](TensorId x) { return reduced(d, "MEAN", x, {op.axis}, Type{}); };
  const TensorId x = s.reals();
  const TensorId centred = d.map("SUB", x, mean(x));
  const TensorId variance = mean(d.map("MUL", centred, centred));
  const TensorId factor = d.map("RSQRT", d.map("ADD", variance, d.number(op.epsilon)));
  const TensorId normal = d.map("MUL", centred, factor);
  const TensorId scaled = d.map("MUL", normal, s.reals(1));
  return d.map("ADD", scaled, s.reals(2));
}

TensorId spell(const Reduce& op, const Spelling& s) {
  constexpr std::array builtins{"SUM", "MEAN", "REDUCE_MIN", "REDUCE_MAX", "REDUCE_PROD"};
  const std::string_view builtin = builtins[static_cast<size_t>(op.kind)];
  const TensorId x = s.inputs[0];
  if (s.result.dtype == DType::boolean) {
    return reduced(s.d, op.kind == Reduction::max ? "REDUCE_ANY" : "REDUCE_ALL", x, {op.axis},
                   s.result);
  }
  if (!s.result.is_real()) {
    const Type within{s.result.dtype == DType::int64 ? DType::int64 : DType::int32, {}, {}};
    return s.d.cast(reduced(s.d, builtin, s.d.cast(x, within.dtype), {op.axis}, within),
                    s.result.dtype);
  }
  if (op.kind == Reduction::product) return reduced(s.d, builtin, s.reals(), {op.axis}, Type{});
  if (op.kind == Reduction::mean && s.is_integer()) {
    // Ethos-U averages only over the rows or columns of one image.
    const auto [outer, size, inner] = AroundAxis(s.shape(), op.axis);
    const TensorId image = s.d.reshape(x, {1, outer, size, inner});
    return s.d.reshape(reduced(s.d, builtin, image, {2}, s.result), s.result.shape);
  }
  const bool chooses = op.kind == Reduction::min || op.kind == Reduction::max;
  return chooses ? reduced(s.d, builtin, x, {op.axis}, s.d.type(x))
                 : reduced(s.d, builtin, s.operand(), {op.axis}, s.storage());
}

TensorId spell(const PrefixScan& op, const Spelling& s) {
  require_support(op.kind == Reduction::sum, "a cumulative product");
  const DType within = s.result.dtype == DType::int64 ? DType::int64 : DType::int32;
  const TensorId x = s.result.is_real() ? s.reals() : s.d.cast(s.inputs[0], within);
  const TensorId sums =
      s.d.add("CUMSUM", {x, s.d.integers({}, {&op.axis, 1})}, s.d.type(x),
              {Options::cumsum,
               {{scan_options::exclusive, op.exclusive}, {scan_options::reverse, op.reverse}}});
  return s.result.is_real() ? sums : s.d.cast(sums, s.result.dtype);
}

TensorId spell(const TopK& op, const Spelling& s) {
  Draft& d = s.d;
  TensorId x = s.inputs[0];
  if (d.type(x).dtype == DType::boolean || !op.largest) {
    x = d.type(x).is_real() ? s.reals() : d.cast(x, DType::int64);
  }
  if (!op.largest) x = d.map("MUL", x, d.cast(d.number(-1), d.type(x).dtype));
  const TensorId positions =
      d.add("TOPK_V2", {x, d.integers({}, {&op.k, 1})}, {DType::int32, s.result.shape, {}});
  const TensorId values = d.variable(d.type(x).with_shape(s.result.shape));
  d.nodes.back().outputs = {values, positions};
  return d.cast(positions, DType::int64);
}

}  // namespace edgewise::tflite_format
