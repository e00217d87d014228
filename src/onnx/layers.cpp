#include "onnx/converters.h"
#include "onnx/spelling.h"

// Matrix products, normalizations and reductions.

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

ValueId matmul(Conversion& c) {
  // A vector takes part as a row on the left and a column on the right, and that axis is dropped.
  const bool left_vector = c.shape(0).rank() == 1;
  const bool right_vector = c.shape(1).rank() == 1;
  const ValueId left = left_vector ? c.b.reshape(c.input(0), {1, c.shape(0)[0]}) : c.input(0);
  const ValueId right = right_vector ? c.b.reshape(c.input(1), {c.shape(1)[0], 1}) : c.input(1);
  const ValueId product = matrix_product(c.b, left, right);
  const Shape full = c.b.shape(product);
  Shape shape = MatMul::batch_of(full);
  if (!left_vector) shape.push_back(full[full.rank() - 2]);
  if (!right_vector) shape.push_back(full.back());
  return c.b.reshape(product, shape);
}

ValueId gemm(Conversion& c) {
  const auto operand = [&](size_t index, std::string_view flag) {
    return c.b.transpose(c.input(index), c.flag(flag) ? Permutation{1, 0} : Permutation{0, 1});
  };
  const ValueId product = matrix_product(c.b, operand(0, "transA"),
                                         scaled(c.b, operand(1, "transB"), c.real("alpha", 1)));
  return c.has_input(2) ? c.b.binary(B::add, product, scaled(c.b, c.input(2), c.real("beta", 1)))
                        : product;
}

ValueId deviation(Conversion& c, ValueId variance) {
  return c.b.unary(U::sqrt, c.b.binary(B::add, variance, c.b.scalar(c.real("epsilon", 1e-5F))));
}

ValueId scale_and_shift_channels(Conversion& c, ValueId x, ValueId gain, ValueId offset) {
  const int rank = c.shape(0).rank();
  const ValueId scaled = c.b.binary(B::multiply, x, along_axis(c.b, gain, 1, rank));
  return c.b.binary(B::add, scaled, along_axis(c.b, offset, 1, rank));
}

ValueId batch_normalization(Conversion& c) {
  require_support(c.flag("spatial", true), "normalizing each position on its own");
  c.was_training = c.flag("training_mode") || c.node.outputs.size() > 1;
  const ValueId gain = c.b.binary(B::divide, c.input(1), deviation(c, c.input(4)));
  const ValueId offset =
      c.b.binary(B::subtract, c.input(2), c.b.binary(B::multiply, c.input(3), gain));
  return scale_and_shift_channels(c, c.input(0), gain, offset);
}

/// Input 0 with zero mean and unit variance over the axes from `axis` on.
ValueId standardized(Conversion& c, int axis) {
  const ValueId x = c.b.reshape(c.input(0), merged_from(c.shape(0), axis));
  const Reduce mean{Reduction::mean, axis};
  const ValueId centred = c.b.binary(B::subtract, x, c.b.add(mean, {x}));
  const ValueId variance = c.b.add(mean, {c.b.binary(B::multiply, centred, centred)});
  return c.b.reshape(c.b.binary(B::divide, centred, deviation(c, variance)), c.shape(0));
}

ValueId layer_normalization(Conversion& c) {
  const ValueId scaled = c.b.binary(B::multiply, standardized(c, c.axis(-1)), c.input(1));
  return c.has_input(2) ? c.b.binary(B::add, scaled, c.input(2)) : scaled;
}

ValueId instance_normalization(Conversion& c) {
  return scale_and_shift_channels(c, standardized(c, 2), c.input(1), c.input(2));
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
      {"InstanceNormalization", instance_normalization},
      {"LayerNormalization", layer_normalization},
      {"LogSoftmax", softmax<true>},
      {"MatMul", matmul},
      {"Softmax", softmax<false>},
  };
}

}  // namespace edgewise::onnx_format
