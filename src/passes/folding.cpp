#include "passes/rules.h"

namespace edgewise::rules {

using B = BinaryFunction;

std::optional<WithConstant> with_constant(const Rewriter& r, const Node& node) {
  const auto* binary = node.as<Binary>();
  if (binary == nullptr || r.type(node.inputs[0]).dtype != DType::float32) return std::nullopt;
  const bool commutes = binary->function == B::add || binary->function == B::multiply;
  for (const size_t side : {1, 0}) {
    const ValueId x = node.inputs[1 - side];
    const bool keeps_shape = broadcast(r.shape(x), r.shape(node.inputs[side])) == r.shape(x);
    if (r.graph.constant(node.inputs[side]) != nullptr && keeps_shape && (side == 1 || commutes)) {
      return WithConstant{binary->function, x, node.inputs[side]};
    }
  }
  return std::nullopt;
}

/// conv(x) * c and conv(x) + c, with one c for each channel. BatchNorm arrives as these two.
Result fold_affine_into_conv(Rewriter& r, const Node& node) {
  const auto match = with_constant(r, node);
  if (!match) return std::nullopt;

  std::optional<Node> conv = r.mergeable<Conv>(match->x);
  if (!conv) conv = r.mergeable<ConvTranspose>(match->x);
  const int64_t count = r.type(match->constant).elements();
  if (!conv || !(match->scales() || match->shifts()) ||
      with_rank(r.shape(match->constant), 4)[1] != count) {
    return std::nullopt;
  }

  r.absorb(*conv);
  ValueId weights = conv->inputs[1];
  if (match->scales()) {
    weights = r.binary(match->function, weights, r.reshape(match->constant, {count, 1, 1, 1}));
    r.release(conv->inputs[1]);
  }
  const ValueId bias =
      r.binary(match->function, conv->inputs[2], r.reshape(match->constant, {count}));
  return r.add(conv->op, {conv->inputs[0], weights, bias});
}

/// (x W + b) * c, as a transformer's layer scale is.
Result fold_scale_into_dense(Rewriter& r, const Node& node) {
  const auto scale = with_constant(r, node);
  const auto sum =
      scale && scale->function == B::multiply ? r.mergeable<Binary>(scale->x) : std::nullopt;
  const auto bias = sum && sum->is(B::add) ? with_constant(r, *sum) : std::nullopt;
  const auto dense = bias ? r.mergeable<MatMul>(bias->x) : std::nullopt;
  if (!dense || r.graph.constant(dense->inputs[1]) == nullptr ||
      r.shape(dense->inputs[1]).rank() != 2) {
    return std::nullopt;
  }
  const int64_t columns = r.shape(dense->inputs[1]).back();
  const Shape shape = r.shape(scale->constant);
  if (shape.product() != columns || shape.rank() == 0 || shape.back() != columns) {
    return std::nullopt;
  }
  r.absorb(*dense);
  r.absorb(*sum);
  const ValueId gains = r.reshape(scale->constant, {columns});
  const ValueId product =
      r.add(dense->op, {dense->inputs[0], r.binary(B::multiply, dense->inputs[1], gains)});
  return r.binary(B::add, product, r.binary(B::multiply, bias->constant, gains));
}

Result fold_pad_into_conv(Rewriter& r, const Node& node) {
  if (node.as<Conv>() == nullptr) return std::nullopt;
  const std::optional<Node> source = r.mergeable<Pad>(node.inputs[0]);
  if (!source) return std::nullopt;
  const Pad& pad = *source->as<Pad>();
  const bool only_spatial =
      pad.before.part(0, 2) == PerAxis{0, 0} && pad.after.part(0, 2) == PerAxis{0, 0};
  if (pad.mode != Padding::constant || pad.value != 0 || !only_spatial) return std::nullopt;

  Conv conv = *node.as<Conv>();
  for (const auto& [slide, axis] : {std::pair{&conv.window.y, 2}, std::pair{&conv.window.x, 3}}) {
    slide->pad_before = static_cast<int32_t>(slide->pad_before + pad.before[axis]);
    slide->pad_after = static_cast<int32_t>(slide->pad_after + pad.after[axis]);
  }
  r.absorb(*source);
  return r.add(conv, {source->inputs[0], node.inputs[1], node.inputs[2]});
}

/// A convolution of reordered channels is one with its weights reordered the other way.
Result fold_channel_order_into_conv(Rewriter& r, const Node& node) {
  const bool dense = node.as<Conv>() != nullptr && node.as<Conv>()->groups == 1;
  const std::optional<Node> gather = dense ? r.before<Gather>(node.inputs[0]) : std::nullopt;
  const Tensor* indices =
      gather && gather->as<Gather>()->axis == 1 ? r.graph.constant(gather->inputs[1]) : nullptr;
  if (indices == nullptr || r.shape(gather->inputs[0]) != r.shape(gather->output) ||
      indices->shape().rank() != 1) {
    return std::nullopt;
  }
  const int64_t channels = indices->elements();
  std::vector<int64_t> back(channels, -1);
  for (int64_t i = 0; i < channels; ++i) {
    back[(indices->values<int64_t>()[i] % channels + channels) % channels] = i;
  }
  if (contains(back, -1)) return std::nullopt;
  r.absorb(*gather);
  const ValueId weights =
      r.add(Gather{1}, {node.inputs[1], r.constant(Tensor::integers({channels}, back))});
  return r.add(node.op, {gather->inputs[0], weights, node.inputs[2]});
}

/// Keras flattens a channels-last image. The dense layer's rows can take the other order instead.
Result fold_transpose_into_dense(Rewriter& r, const Node& node) {
  const Tensor* weights = node.as<MatMul>() != nullptr ? r.graph.constant(node.inputs[1]) : nullptr;
  const auto flatten = weights != nullptr && weights->shape().rank() == 2
                           ? r.mergeable<Reshape>(node.inputs[0])
                           : std::nullopt;
  const auto transpose = flatten ? r.before<Transpose>(flatten->inputs[0]) : std::nullopt;
  if (!transpose || transpose->as<Transpose>()->order != nchw_to_nhwc()) return std::nullopt;
  const auto [n, height, width, channels] = r.shape(transpose->output).as<4>();
  const Shape shape = weights->shape();
  if (shape[0] != height * width * channels) return std::nullopt;
  const ValueId rows =
      r.transpose(r.reshape(node.inputs[1], {height * width, channels, shape[1]}), {1, 0, 2});
  r.absorb(*flatten);
  r.absorb(*transpose);
  return r.add(node.op,
               {r.reshape(transpose->inputs[0], r.shape(flatten->output)), r.reshape(rows, shape)});
}

}  // namespace edgewise::rules
