#include "formats/tflite/converters.h"

// Matrix products, normalizations and reductions.

namespace edgewise::tflite_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

int last_axis(Conversion& c) { return normalized_axis(-1, c.shape(0).rank()); }

ValueId fully_connected(Conversion& c) {
  const Table options = c.options(Options::fully_connected);
  require_support(!options.flag(dense_options::weights_format), "a shuffled weights format");
  const ValueId weights = c.b.transpose(c.weights(0, 1), {1, 0});
  const auto [depth, units] = c.b.shape(weights).as<2>();
  require(depth > 0, "the weights are empty");

  const Shape from = c.shape(0);
  const bool keep_axes = options.flag(dense_options::keep_axes);
  const ValueId rows = keep_axes && from.rank() > 1
                           ? c.float_input()
                           : c.b.reshape(c.float_input(), {from.product() / depth, depth});
  ValueId result = c.b.add(MatMul{}, {rows, weights});
  if (c.has_input(2)) result = c.b.binary(B::add, result, c.bias(0, 1, 2, units));
  result = c.activated(result, options.scalar<Activation>(dense_options::activation));
  return keep_axes && from.rank() == 1 ? c.b.reshape(result, {units}) : result;
}

ValueId batch_matmul(Conversion& c) {
  const auto operand = [&](int index) {
    const int rank = c.shape(index).rank();
    Permutation order = identity_order(rank);
    if (rank >= 2 && c.options(Options::batch_matmul).flag(index)) {
      std::swap(order[rank - 2], order[rank - 1]);
    }
    return c.b.transpose(c.float_input(index), order);
  };
  return c.b.add(MatMul{}, {operand(0), operand(1)});
}

ValueId softmax(Conversion& c) {
  const auto beta = c.options(Options::softmax).scalar<float>(0);
  const ValueId x = c.float_input();
  return c.b.add(Softmax{last_axis(c)},
                 {beta == 1 ? x : c.b.binary(B::multiply, x, c.b.scalar(beta))});
}

ValueId log_softmax(Conversion& c) {
  const ValueId x = c.float_input();
  const ValueId peak = c.b.add(Reduce{Reduction::max, last_axis(c)}, {x});
  const ValueId shifted = c.b.binary(B::subtract, x, peak);
  const ValueId total = c.b.add(Reduce{Reduction::sum, last_axis(c)}, {c.b.unary(U::exp, shifted)});
  return c.b.binary(B::subtract, shifted, c.b.unary(U::log, total));
}

ValueId l2_normalization(Conversion& c) {
  constexpr float least_length = 1e-6F;
  require_support(!c.options(Options::l2_norm).flag(0), "a fused activation");
  const ValueId x = c.float_input();
  const ValueId squares = c.b.binary(B::multiply, x, x);
  const ValueId length =
      c.b.unary(U::sqrt, c.b.add(Reduce{Reduction::sum, last_axis(c)}, {squares}));
  return c.b.binary(B::divide, x, c.b.binary(B::maximum, length, c.b.scalar(least_length)));
}

ValueId local_response_normalization(Conversion& c) {
  enum { radius_field, bias_field, alpha_field, beta_field };
  const Table options = c.options(Options::local_response_norm);
  const auto option = [&](int field) { return c.b.scalar(options.scalar<float>(field)); };
  const ValueId x = c.float_input();
  const Shape shape = c.shape(0);
  const int axis = last_axis(c);
  const int64_t radius = std::min<int64_t>(options.scalar<int32_t>(radius_field), shape[axis]);
  PerAxis border = PerAxis::filled(shape.rank(), 0);
  border[axis] = radius;
  const ValueId squares = c.b.add(Pad{border, border}, {c.b.binary(B::multiply, x, x)});
  const auto neighbours = [&](int64_t offset) {
    return c.b.slice(squares, Slice::whole(shape).along(axis, offset, shape[axis]));
  };
  ValueId sum = neighbours(0);
  for (int64_t i = 1; i <= 2 * radius; ++i) sum = c.b.binary(B::add, sum, neighbours(i));
  sum = c.b.binary(B::multiply, sum, option(alpha_field));
  sum = c.b.binary(B::add, sum, option(bias_field));
  return c.b.binary(B::divide, x, c.b.binary(B::power, sum, option(beta_field)));
}

/// The axes that input 1 lists, each once and the last first.
PerAxis reduced_axes(Conversion& c) {
  const int rank = c.shape(0).rank();
  PerAxis listed = PerAxis::filled(rank, 0);
  for (const int64_t axis : c.integers(1)) listed[normalized_axis(axis, rank)] = 1;
  PerAxis axes;
  for (int axis = rank - 1; axis >= 0; --axis) {
    if (listed[axis] != 0) axes.push_back(axis);
  }
  return axes;
}

template <Reduction Kind>
ValueId reduce(Conversion& c) {
  ValueId x = Kind == Reduction::mean ? c.float_input() : c.input(0);
  Shape shape = c.shape(0);
  const PerAxis axes = reduced_axes(c);
  const bool pooling =
      (Kind == Reduction::mean || Kind == Reduction::max) && c.b.type(x).dtype == DType::float32;
  if (pooling && shape.rank() == 4 && axes == PerAxis{2, 1}) {
    const Window whole{{small_integer(shape[1])}, {small_integer(shape[2])}};
    x = on_image(c, Pool{Kind == Reduction::max ? Pooling::max : Pooling::average, whole}, {x});
  } else {
    for (const int64_t axis : axes) x = c.b.add(Reduce{Kind, axis}, {x});
  }
  if (const bool keep_axes = c.options(Options::reducer).flag(0); keep_axes) return x;
  for (const int64_t axis : axes) shape = without_axis(shape, static_cast<int>(axis));
  return c.b.reshape(x, shape);
}

ValueId running_sum(Conversion& c) {
  const Table options = c.options(Options::cumsum);
  return c.b.add(
      PrefixScan{Reduction::sum, normalized_axis(c.integer(1), c.shape(0).rank()),
                 options.flag(scan_options::exclusive), options.flag(scan_options::reverse)},
      {c.input(0)});
}

}  // namespace

Converters layer_converters() {
  return {
      {"BATCH_MATMUL", batch_matmul},
      {"CUMSUM", running_sum},
      {"FULLY_CONNECTED", fully_connected},
      {"L2_NORMALIZATION", l2_normalization},
      {"LOCAL_RESPONSE_NORMALIZATION", local_response_normalization},
      {"LOG_SOFTMAX", log_softmax},
      {"MEAN", reduce<Reduction::mean>},
      {"REDUCE_ALL", reduce<Reduction::min>},
      {"REDUCE_ANY", reduce<Reduction::max>},
      {"REDUCE_MAX", reduce<Reduction::max>},
      {"REDUCE_MIN", reduce<Reduction::min>},
      {"REDUCE_PROD", reduce<Reduction::product>},
      {"SOFTMAX", softmax},
      {"SUM", reduce<Reduction::sum>},
  };
}

}  // namespace edgewise::tflite_format
