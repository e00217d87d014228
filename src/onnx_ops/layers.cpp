#include <cfloat>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Matrix products and normalizations.

namespace edgewise::onnx_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

/// `shape` with everything from `axis` on merged into one axis.
Shape merged_from(const Shape& shape, int axis) {
  Shape result = shape.part(0, std::min(axis, shape.rank()));
  result.push_back(shape.part(result.rank(), shape.rank()).product());
  return result;
}

/// A vector takes part as a row on the left and a column on the right, and that axis is dropped.
ValueId product_of(Builder& b, ValueId left, ValueId right) {
  const bool left_vector = b.shape(left).rank() == 1;
  const bool right_vector = b.shape(right).rank() == 1;
  if (left_vector) left = b.reshape(left, {1, b.shape(left)[0]});
  if (right_vector) right = b.reshape(right, {b.shape(right)[0], 1});
  const ValueId product = matrix_product(b, left, right);
  const Shape full = b.shape(product);
  Shape shape = MatMul::batch_of(full);
  if (!left_vector) shape.push_back(full[full.rank() - 2]);
  if (!right_vector) shape.push_back(full.back());
  return b.reshape(product, shape);
}

ValueId gemm(Conversion& c) {
  const auto operand = [&](size_t index, std::string_view flag) {
    const int last = c.shape(index).rank() - 1;
    return c.flag(flag) && last > 0 ? moved_axis(c.b, c.input(index), last, last - 1)
                                    : c.input(index);
  };
  const ValueId left = operand(0, "transA");
  const ValueId product =
      product_of(c.b, left, scaled(c.b, operand(1, "transB"), c.real("alpha", 1)));
  const float beta = c.real("beta", 1);
  if (!c.has_input(2) || beta == 0) return product;
  return c.b.binary(B::add, product, scaled(c.b, c.input(2), beta));
}

ValueId deviation(Conversion& c, ValueId variance) {
  return c.b.unary(U::sqrt, c.b.binary(B::add, variance, c.b.scalar(c.real("epsilon", 1e-5F))));
}

ValueId scale_and_shift_channels(Conversion& c, ValueId x, ValueId gain, ValueId offset) {
  const int rank = c.shape(0).rank();
  x = c.b.binary(B::multiply, x, along_axis(c.b, gain, 1, rank));
  return c.b.binary(B::add, x, along_axis(c.b, offset, 1, rank));
}

ValueId batch_normalization(Conversion& c) {
  require_support(c.flag("spatial", true), "normalizing each position on its own");
  c.was_training = c.flag("training_mode") || c.node.outputs.size() > 1;
  const ValueId gain = c.b.binary(B::divide, c.input(1), deviation(c, c.input(4)));
  const ValueId offset =
      c.b.binary(B::subtract, c.input(2), c.b.binary(B::multiply, c.input(3), gain));
  return scale_and_shift_channels(c, c.input(0), gain, offset);
}

/// Input 0, seen in `shape`, with zero mean and unit variance over the axes from `axis` on.
ValueId standardized(Conversion& c, const Shape& shape, int axis) {
  const ValueId x = c.b.reshape(c.input(0), merged_from(shape, axis));
  const Reduce mean{Reduction::mean, axis};
  const ValueId centred = c.b.binary(B::subtract, x, c.b.add(mean, {x}));
  const ValueId variance = c.b.add(mean, {c.b.binary(B::multiply, centred, centred)});
  return c.b.reshape(c.b.binary(B::divide, centred, deviation(c, variance)), c.shape(0));
}

ValueId layer_normalization(Conversion& c) {
  const ValueId x = c.b.binary(B::multiply, standardized(c, c.shape(0), c.axis(-1)), c.input(1));
  return c.has_input(2) ? c.b.binary(B::add, x, c.input(2)) : x;
}

ValueId instance_normalization(Conversion& c) {
  return scale_and_shift_channels(c, standardized(c, c.shape(0), 2), c.input(1), c.input(2));
}

ValueId group_normalization(Conversion& c) {
  const auto [n, channels, rest] = AroundAxis(c.shape(0), normalized_axis(1, c.shape(0).rank()));
  const int64_t groups = c.integer("num_groups", 0);
  require(groups > 0 && channels % groups == 0, channels, " channels do not make ", groups,
          " groups");
  // Before opset 21 there is one gain and one offset for each group.
  const auto per_channel = [&, size = channels / groups](size_t index) {
    if (c.opset >= 21) return c.input(index);
    return expanded(c.b, c.b.reshape(c.input(index), {groups, 1}), {size});
  };
  const ValueId x = standardized(c, {n, groups, channels / groups, rest}, 2);
  const ValueId gain = per_channel(1);
  return scale_and_shift_channels(c, x, gain, per_channel(2));
}

ValueId mean_square(Builder& b, ValueId x, const PerAxis& axes) {
  return reduced(b, Reduction::mean, b.binary(B::multiply, x, x), axes);
}

ValueId rms_normalization(Conversion& c) {
  const ValueId x = c.float_input();
  const int rank = c.shape(0).rank();
  const ValueId size =
      deviation(c, mean_square(c.b, x, identity_order(rank).part(c.axis(-1), rank)));
  return c.b.binary(B::multiply, c.b.binary(B::divide, x, size), c.input(1));
}

ValueId mean_variance_normalization(Conversion& c) {
  const ValueId x = c.float_input();
  PerAxis axes;
  for (const int64_t axis : c.attribute<Integers>("axes").value_or(Integers{0, 2, 3})) {
    axes.push_back(normalized_axis(axis, c.shape(0).rank()));
  }
  if (axes.rank() == 0) axes = identity_order(c.shape(0).rank());
  const ValueId centred = c.b.binary(B::subtract, x, reduced(c.b, Reduction::mean, x, axes));
  const ValueId spread = c.b.unary(U::sqrt, mean_square(c.b, centred, axes));
  return c.b.binary(B::divide, centred,
                    c.b.binary(B::add, spread, c.b.scalar(c.real("epsilon", 1e-9F))));
}

ValueId lp_normalization(Conversion& c) {
  const ValueId x = c.float_input();
  const int64_t p = c.integer("p", 2);
  require(p == 1 || p == 2, "`p` must be 1 or 2");
  const ValueId terms = p == 1 ? absolute(c.b, x) : c.b.binary(B::multiply, x, x);
  const ValueId total = c.b.add(Reduce{Reduction::sum, c.axis(-1)}, {terms});
  const ValueId norm = p == 1 ? total : c.b.unary(U::sqrt, total);
  // Zeros stay zeros.
  return c.b.binary(B::divide, x, c.b.binary(B::maximum, norm, c.b.scalar(FLT_MIN)));
}

/// Pools the squares with the channels in the place of an image's rows.
ValueId local_response_normalization(Conversion& c) {
  const ValueId x = c.float_input();
  const auto [n, channels, rest] = AroundAxis(c.shape(0), normalized_axis(1, c.shape(0).rank()));
  const int32_t size = small_integer(c.integer("size", 0));
  require(size > 0, "`size` must be positive");
  const Slide neighbours{.kernel = size, .pad_before = (size - 1) / 2, .pad_after = size / 2};
  const ValueId squares = c.b.reshape(c.b.binary(B::multiply, x, x), {n, channels, 1, rest});
  ValueId mean = c.b.add(Pool{Pooling::average, {neighbours, {}}, false, true},
                         {c.b.transpose(squares, nhwc_to_nchw())});
  mean = c.b.reshape(c.b.transpose(mean, nchw_to_nhwc()), c.shape(0));
  const ValueId weighted = scaled(c.b, mean, c.real("alpha", 1e-4F));
  const ValueId base = c.b.binary(B::add, weighted, c.b.scalar(c.real("bias", 1)));
  return c.b.binary(B::divide, x, c.b.binary(B::power, base, c.b.scalar(c.real("beta", 0.75F))));
}

ValueId log_softmax_along(Builder& b, ValueId x, int axis) {
  const ValueId shifted = b.binary(B::subtract, x, b.add(Reduce{Reduction::max, axis}, {x}));
  const ValueId total = b.add(Reduce{Reduction::sum, axis}, {b.unary(U::exp, shifted)});
  return b.binary(B::subtract, shifted, b.unary(U::log, total));
}

template <bool Logarithm>
ValueId softmax(Conversion& c) {
  if (c.shape(0).product() == 0) return c.float_input();
  // Before opset 13 it spans all the axes from `axis` on.
  const bool merges = c.opset < 13;
  const int axis = c.axis(merges ? 1 : -1);
  const ValueId x = merges ? c.b.reshape(c.input(0), merged_from(c.shape(0), axis)) : c.input(0);
  return c.b.reshape(Logarithm ? log_softmax_along(c.b, x, axis) : c.b.add(Softmax{axis}, {x}),
                     c.shape(0));
}

ValueId dropout(Conversion& c) {
  c.was_training = c.real("training_mode", 2, 0) != 0;
  return c.input(0);
}

}  // namespace

Converters layer_converters() {
  return {
      {"BatchNormalization", batch_normalization},
      {"Dropout", dropout},
      {"Gemm", gemm},
      {"GroupNormalization", group_normalization},
      {"InstanceNormalization", instance_normalization},
      {"LRN", local_response_normalization},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", softmax<true>},
      {"LpNormalization", lp_normalization},
      {"MatMul", [](Conversion& c) { return product_of(c.b, c.input(0), c.input(1)); }},
      {"MeanVarianceNormalization", mean_variance_normalization},
      {"RMSNormalization", rms_normalization},
      {"Softmax", softmax<false>},
  };
}

}  // namespace edgewise::onnx_format
