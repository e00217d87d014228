#include "passes/legalize/parts.h"

namespace edgewise::legalizations {
namespace {

using B = BinaryFunction;

/// A selection's weights grow with the square of its channels.
constexpr int64_t most_selection_weights = int64_t{1} << 24;

ValueId convolved(Builder& b, const Operator& op, ValueId x, ValueId weights) {
  return b.add(op, {x, weights, zeros(b, {b.shape(weights)[0]})});
}

template <class Layer>
ValueId depthwise(Builder& b, ValueId x, const Window& window, float weight) {
  const int64_t channels = b.shape(x)[1];
  return convolved(b, Layer{window, static_cast<int32_t>(channels)}, x,
                   filled(b, {channels, 1, window.y.kernel, window.x.kernel}, weight));
}

Result dense(Builder& b, const Node& node) {
  const ValueId x = node.inputs[0];
  const Shape shape = b.shape(node.inputs[1]);
  const auto [depth, columns] = shape.part(shape.rank() - 2, shape.rank()).as<2>();
  if (b.graph.constant(node.inputs[1]) == nullptr || shape.product() != depth * columns) {
    return std::nullopt;
  }
  const Shape rows = b.shape(x);
  const int64_t count = rows.product() / depth / batch_of(b);
  const bool is_map = rows.rank() == 4 && rows[0] == batch_of(b);
  const ValueId pixels =
      count == 1 ? b.reshape(x, {batch_of(b), depth, 1, 1})
                 : b.transpose(b.reshape(x, is_map ? rows : Shape{batch_of(b), 1, count, depth}),
                               nhwc_to_nchw());
  const ValueId weights = b.transpose(b.reshape(node.inputs[1], {depth, columns}), {1, 0});
  const ValueId y = convolved(b, Conv{}, pixels, b.reshape(weights, {columns, depth, 1, 1}));
  return b.reshape(count == 1 ? y : b.transpose(y, nchw_to_nhwc()), b.shape(node.output));
}

Result average(Builder& b, const Pool& op, ValueId x) {
  const Window window = with_overhang_padded(op, b.shape(x));
  const float weight = 1 / static_cast<float>(window.taps());
  return with_own_divisors(b, op, b.shape(x), depthwise<Conv>(b, x, window, weight));
}

Result sum(Builder& b, const Reduce& op, ValueId x) {
  if ((op.kind != Reduction::sum && op.kind != Reduction::mean) || op.axis == 0) {
    return std::nullopt;
  }
  const int64_t count = b.shape(x)[op.axis];
  const float weight = op.kind == Reduction::mean ? 1 / static_cast<float>(count) : 1;
  if (op.axis == 1) return convolved(b, Conv{}, x, filled(b, {1, count, 1, 1}, weight));
  Window window;
  slide_of(window, static_cast<int>(op.axis)).kernel = static_cast<int32_t>(count);
  return depthwise<Conv>(b, x, window, weight);
}

Result affine(Builder& b, const Node& node) {
  const B function = node.as<Binary>()->function;
  const bool scales = function == B::multiply || function == B::divide;
  const bool swapped = b.graph.constant(node.inputs[0]) != nullptr;
  const ValueId x = node.inputs[swapped ? 1 : 0];
  const ValueId constant = node.inputs[swapped ? 0 : 1];
  const int64_t channels = b.shape(node.output)[1];
  const int64_t count = b.type(constant).elements();
  if (b.graph.constant(constant) == nullptr || b.shape(x) != b.shape(node.output) ||
      with_rank(b.shape(constant), 4)[1] != count || (swapped && function == B::divide) ||
      !(scales || function == B::add || function == B::subtract)) {
    return std::nullopt;
  }
  const float sign = swapped && function == B::subtract ? -1 : 1;
  ValueId weights = filled(b, {channels}, sign);
  ValueId bias = zeros(b, {channels});
  ValueId& changed = scales ? weights : bias;
  changed = b.binary(sign < 0 ? B::add : function, changed, b.reshape(constant, {count}));
  return b.add(Conv{{}, static_cast<int32_t>(channels)},
               {x, b.reshape(weights, {channels, 1, 1, 1}), bias});
}

/// Weights of `shape` that are 1 at `place(i, source)` for each element i of `sources`.
template <class Place>
Result one_hot(Builder& b, const Shape& shape, ValueId sources, Place place) {
  if (shape.product() > most_selection_weights) return std::nullopt;
  Tensor weights(Type::float32(shape));
  int64_t index = 0;
  for (const float source : b.graph.constant(sources)->values<float>()) {
    if (source >= 0) {
      weights.mutable_values<float>()[place(index, static_cast<int64_t>(source))] = 1;
    }
    ++index;
  }
  return b.constant(weights);
}

/// `op` turns each block of `side` by `side` pixels into one pixel.
Result selection(Builder& b, const Node& node, const Operator& op, int32_t side) {
  const Shape block{1, b.shape(node.inputs[0])[1], side, side};
  std::vector<ValueId> inputs = node.inputs;
  inputs[0] = positions(b, block);
  const Result weights =
      one_hot(b, {b.shape(node.output)[1], block[1], side, side}, b.add(op, inputs),
              [&](int64_t filter, int64_t source) { return filter * block.product() + source; });
  if (!weights) return std::nullopt;
  return convolved(b, Conv{{{side, side}, {side, side}}}, node.inputs[0], *weights);
}

Result shuffle(Builder& b, const Node& node, const Shuffle& op) {
  if (op.function == Shuffling::channel_shuffle) return selection(b, node, op, 1);
  if (op.function == Shuffling::space_to_depth) return selection(b, node, op, op.factor);
  const int64_t channels = b.shape(node.inputs[0])[1];
  const int64_t taps = int64_t{op.factor} * op.factor;
  const Result weights = one_hot(
      b, {channels / taps, channels, op.factor, op.factor},
      b.add(op, {positions(b, {1, channels, 1, 1})}),
      [&](int64_t i, int64_t source) { return (i / taps * channels + source) * taps + i % taps; });
  if (!weights) return std::nullopt;
  const Slide slide{op.factor, op.factor};
  return convolved(b, ConvTranspose{{slide, slide}}, node.inputs[0], *weights);
}

bool changes_only_channels(const Builder& b, const Node& node) {
  Shape shape = b.shape(node.inputs[0]);
  shape[1] = b.shape(node.output)[1];
  return shape == b.shape(node.output);
}

Result slice(Builder& b, const Node& node, const Slice& op) {
  if (op.steps[0] != 1 || op.steps[2] < 1 || op.steps[3] < 1) return std::nullopt;
  if (changes_only_channels(b, node)) {
    return selection(b, node, op.along(0, 0, 1).along(2, 0, 1).along(3, 0, 1), 1);
  }
  if (op.steps[2] == 1 && op.steps[3] == 1) return std::nullopt;
  Slice crop = op;
  Window window;
  for (const int axis : {2, 3}) {
    const int64_t room = b.shape(node.inputs[0])[axis] - op.starts[axis];
    crop = crop.along(axis, op.starts[axis], std::min(room, op.shape[axis] * op.steps[axis]));
    slide_of(window, axis).stride = static_cast<int32_t>(op.steps[axis]);
  }
  return depthwise<Conv>(b, b.slice(node.inputs[0], crop), window, 1);
}

Result movement(Builder& b, const Node& node) {
  if (const auto* op = node.as<Shuffle>()) return shuffle(b, node, *op);
  if (const auto* op = node.as<Slice>()) return slice(b, node, *op);
  if (!changes_only_channels(b, node)) return std::nullopt;
  if (const auto* op = node.as<Gather>()) {
    const bool fixed = op->axis == 1 && b.graph.constant(node.inputs[1]) != nullptr;
    return fixed ? selection(b, node, *op, 1) : std::nullopt;
  }
  if (const auto* op = node.as<Expand>()) {
    return selection(b, node, Expand{{1, op->shape[1], 1, 1}}, 1);
  }
  if (const auto* op = node.as<Pad>(); op != nullptr && op->value == 0) {
    return selection(b, node, Pad{op->before, op->after, op->mode, -1}, 1);
  }
  return std::nullopt;
}

}  // namespace

Result as_conv(Builder& b, const Node& node) {
  if (node.as<MatMul>() != nullptr) return dense(b, node);
  if (b.shape(node.output).rank() != 4) return std::nullopt;
  if (node.as<Binary>() != nullptr) return affine(b, node);
  const ValueId x = node.inputs[0];
  if (b.shape(x).rank() != 4) return std::nullopt;
  if (const auto* op = node.as<Pool>()) {
    return op->kind == Pooling::average ? average(b, *op, x) : std::nullopt;
  }
  if (const auto* op = node.as<Reduce>()) return sum(b, *op, x);
  if (const auto* op = node.as<Resize>()) {
    const auto times = repetitions(*op, b.shape(x));
    if (!times) return std::nullopt;
    const auto [rows, columns] = *times;
    return depthwise<ConvTranspose>(b, x, {{rows, rows}, {columns, columns}}, 1);
  }
  return movement(b, node);
}

}  // namespace edgewise::legalizations
