#include "passes/legalize/parts.h"
#include "passes/passes.h"

namespace edgewise::legalizations {
namespace {

ValueId sum(Builder& b, ValueId first, ValueId second) {
  return b.binary(BinaryFunction::add, first, second);
}

/// The convolution with only `count` of its taps along `axis`. Null if they see only padding.
Result with_taps(Builder& b, const Node& node, int axis, int32_t first, int32_t count) {
  Conv op = *node.as<Conv>();
  Slide& slide = slide_of(op.window, axis);
  const int64_t size = b.shape(node.inputs[0])[axis];
  const int64_t start = int64_t{first} * slide.dilation - slide.pad_before;
  slide.kernel = count;
  const int64_t end = start + (b.shape(node.output)[axis] - 1) * slide.stride + slide.extent();
  if (start >= size || end <= 0) return std::nullopt;
  slide.pad_before = static_cast<int32_t>(std::max<int64_t>(-start, 0));
  slide.pad_after = static_cast<int32_t>(std::max<int64_t>(end - size, 0));
  // What lies less than a stride beyond the last window is never read, and needs no slice.
  const int64_t stop = size - end < slide.stride ? size : end;
  const int64_t from = start + slide.pad_before;
  const ValueId x = sliced(b, node.inputs[0], axis, from, stop - from);
  const ValueId bias = first == 0 ? node.inputs[2] : zeros(b, b.shape(node.inputs[2]));
  return b.add(op, {x, sliced(b, node.inputs[1], axis, first, count), bias});
}

template <class Layer>
Result in_two(Builder& b, const Node& node, const Layer& op) {
  const ValueId x = node.inputs[0];
  const ValueId weights = node.inputs[1];
  const ValueId bias = node.inputs[2];
  const int64_t filters = b.shape(weights)[0];
  const int64_t depth = b.shape(weights)[1];
  const auto some_filters = [&](const Layer& layer, ValueId from, int64_t first, int64_t count) {
    return b.add(layer,
                 {from, sliced(b, weights, 0, first, count), sliced(b, bias, 0, first, count)});
  };
  if (op.groups > 1) {
    const auto some_groups = [&](int32_t first, int32_t count) {
      const int64_t each = filters / op.groups;
      return some_filters({op.window, count}, sliced(b, x, 1, first * depth, count * depth),
                          first * each, count * each);
    };
    const int32_t half = op.groups / 2;
    return joined(b, {some_groups(0, half), some_groups(half, op.groups - half)}, 1);
  }
  const int64_t all = std::max(filters, depth);
  const int64_t half = all / 2;
  if (half == 0) return std::nullopt;
  if (filters > depth) {
    return joined(b, {some_filters(op, x, 0, half), some_filters(op, x, half, all - half)}, 1);
  }
  const auto some_channels = [&](int64_t first, int64_t count, ValueId own_bias) {
    return b.add(op,
                 {sliced(b, x, 1, first, count), sliced(b, weights, 1, first, count), own_bias});
  };
  const ValueId first = some_channels(0, half, bias);
  return sum(b, first, some_channels(half, all - half, zeros(b, {filters})));
}

Result product_in_two(Builder& b, ValueId left, ValueId right) {
  const int64_t depth = b.shape(left).back();
  if (depth < 2) return std::nullopt;
  const auto part = [&](int64_t first, int64_t count) {
    return b.add(MatMul{}, {sliced(b, left, b.shape(left).rank() - 1, first, count),
                            sliced(b, right, b.shape(right).rank() - 2, first, count)});
  };
  const ValueId first = part(0, depth / 2);
  return sum(b, first, part(depth / 2, depth - depth / 2));
}

template <class Layer>
Result undilated(Builder& b, const Node& node, Layer op) {
  if (op.window.y.dilation == 1 && op.window.x.dilation == 1) return std::nullopt;
  ValueId weights = node.inputs[1];
  for (const int axis : {2, 3}) {
    Slide& slide = slide_of(op.window, axis);
    Shape shape = b.shape(weights);
    const AroundAxis around(shape, axis);
    weights = b.reshape(weights, {around.outer * around.size, 1, around.inner});
    shape[axis] *= slide.dilation;
    weights = b.reshape(padded(b, weights, 1, 0, slide.dilation - 1), shape);
    weights = sliced(b, weights, axis, 0, slide.extent());
    slide.kernel = static_cast<int32_t>(slide.extent());
    slide.dilation = 1;
  }
  return b.add(op, {node.inputs[0], weights, node.inputs[2]});
}

}  // namespace

Result split_kernel(Builder& b, const Node& node) {
  const auto* op = node.as<Conv>();
  if (op == nullptr || op->window.taps() == 1) return std::nullopt;
  const int axis = op->window.y.kernel >= op->window.x.kernel ? 2 : 3;
  const int32_t taps = slide_of(op->window, axis).kernel;
  const Result first = with_taps(b, node, axis, 0, taps - taps / 2);
  const Result second = with_taps(b, node, axis, taps - taps / 2, taps / 2);
  return first && second ? Result(sum(b, *first, *second)) : std::nullopt;
}

Result split_channels(Builder& b, const Node& node) {
  if (const auto* op = node.as<Conv>()) return in_two(b, node, *op);
  if (const auto* op = node.as<ConvTranspose>()) return in_two(b, node, *op);
  if (node.as<MatMul>() != nullptr) return product_in_two(b, node.inputs[0], node.inputs[1]);
  return std::nullopt;
}

Result fill_dilation(Builder& b, const Node& node) {
  if (const auto* op = node.as<Conv>()) return undilated(b, node, *op);
  if (const auto* op = node.as<ConvTranspose>()) return undilated(b, node, *op);
  return std::nullopt;
}

Result widen_kernel(Builder& b, const Node& node) {
  if (node.as<ConvTranspose>() == nullptr) return std::nullopt;
  ConvTranspose op = *node.as<ConvTranspose>();
  ValueId weights = node.inputs[1];
  for (const int axis : {2, 3}) {
    Slide& slide = slide_of(op.window, axis);
    const int32_t extra = 2 * slide.stride - slide.kernel;
    if (extra <= 0 || slide.dilation > 1) continue;
    // The new taps are cropped again, as evenly as can be.
    const int32_t front = std::clamp((slide.pad_after + extra - slide.pad_before) / 2, 0, extra);
    weights = padded(b, weights, axis, front, extra - front);
    slide.kernel += extra;
    slide.pad_before += front;
    slide.pad_after += extra - front;
  }
  if (weights == node.inputs[1]) return std::nullopt;
  return b.add(op, {node.inputs[0], weights, node.inputs[2]});
}

Result conv_and_shuffle(Builder& b, const Node& node) {
  if (node.as<ConvTranspose>() != nullptr) return transposed_by_phases(b, node, true);
  const auto* resize = node.as<Resize>();
  const auto times =
      resize != nullptr ? repetitions(*resize, b.shape(node.inputs[0])) : std::nullopt;
  if (!times || (*times)[0] != (*times)[1]) return std::nullopt;
  const int32_t factor = (*times)[0];
  const std::vector copies(static_cast<size_t>(factor) * factor, node.inputs[0]);
  return b.add(Shuffle{Shuffling::depth_to_space, factor}, {joined(b, copies, 1)});
}

}  // namespace edgewise::legalizations
