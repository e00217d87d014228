#include "ir/emulator.h"
#include "passes/passes.h"
#include "passes/rewriter.h"

namespace edgewise {
namespace {

bool is_dense_layer(const Rewriter& r, const Node& node) {
  return node.as<MatMul>() != nullptr && r.graph.constant(node.inputs[1]) != nullptr &&
         r.shape(node.inputs[1]).rank() == 2 && r.type(node.inputs[0]).elements() > 0;
}

/// Each row becomes a pixel of a 1x1 convolution. In channels-last, the transposes cost nothing.
ValueId dense_as_conv(Rewriter& r, const Node& matmul, ValueId bias) {
  const auto [depth, columns] = r.shape(matmul.inputs[1]).as<2>();
  Shape shape = r.shape(matmul.inputs[0]);
  const int64_t items = r.graph.segments[matmul.origin.segment].repeat;
  const int64_t batch = shape[0] == items ? items : 1;
  const ValueId pixels =
      r.reshape(matmul.inputs[0], {batch, shape.product() / depth / batch, 1, depth});
  const ValueId weights = r.reshape(r.transpose(matmul.inputs[1], {1, 0}), {columns, depth, 1, 1});
  const ValueId result =
      r.add(Conv{}, {r.transpose(pixels, nhwc_to_nchw()), weights, r.reshape(bias, {columns})});
  shape[shape.rank() - 1] = columns;
  return r.reshape(r.transpose(result, nchw_to_nhwc()), shape);
}

std::optional<ValueId> lower_dense_with_bias(Rewriter& r, const Node& node) {
  if (node.as<Binary>() == nullptr || node.as<Binary>()->function != BinaryFunction::add) {
    return std::nullopt;
  }
  for (const size_t side : {0, 1}) {
    const std::optional<Node> matmul = r.mergeable<MatMul>(node.inputs[side]);
    const ValueId bias = node.inputs[1 - side];
    if (!matmul || !is_dense_layer(r, *matmul) || r.graph.constant(bias) == nullptr) continue;
    const Shape product = r.shape(matmul->output);
    if (with_rank(r.shape(bias), product.rank()) == with_rank({product.back()}, product.rank())) {
      r.absorb(*matmul);
      return dense_as_conv(r, *matmul, bias);
    }
  }
  return std::nullopt;
}

std::optional<ValueId> lower_dense(Rewriter& r, const Node& node) {
  if (!is_dense_layer(r, node)) return std::nullopt;
  return dense_as_conv(r, node,
                       r.constant(Tensor(Type::float32({r.shape(node.inputs[1]).back()}))));
}

/// Visits each weight's index in [M, C, kh, kw], and in [M * sy * sx, C, ty, tx], which has one
/// filter for each phase.
void for_each_phase_weight(const Shape& shape, const Window& from, const Shape& phased,
                           FunctionRef<void(int64_t, int64_t)> visit) {
  const auto [filters, channels, height, width] = shape.as<4>();
  const Strides strides =
      dense_strides({filters, from.y.stride, from.x.stride, channels, phased[2], phased[3]});
  for (int64_t i = 0; i < shape.product(); ++i) {
    const int64_t y = i / width % height * from.y.dilation;
    const int64_t x = i % width * from.x.dilation;
    const int64_t plane = i / (height * width);
    visit(i, plane / channels * strides[0] + y % from.y.stride * strides[1] +
                 x % from.x.stride * strides[2] + plane % channels * strides[3] +
                 (phased[2] - 1 - y / from.y.stride) * strides[4] +
                 (phased[3] - 1 - x / from.x.stride));
  }
}

Tensor phase_weights(const Tensor& weights, const Window& from, const Window& to) {
  const Shape& shape = weights.shape();
  Tensor result(Type::float32(
      {shape[0] * from.y.stride * from.x.stride, shape[1], to.y.kernel, to.x.kernel}));
  for_each_phase_weight(shape, from, result.shape(), [&](int64_t own, int64_t phased) {
    result.mutable_view().as<float>()[phased] = weights.view().as<float>()[own];
  });
  return result;
}

std::optional<ValueId> lower_conv_transpose(Rewriter& r, const Node& node) {
  if (node.as<ConvTranspose>() == nullptr) return std::nullopt;
  return transposed_by_phases(r, node, false);
}

}  // namespace

// Output pixels at the same position within the stride, a phase, use the same taps. So one
// ordinary convolution gives all phases as channels, and a pixel shuffle interleaves them.
ValueId transposed_by_phases(Builder& b, const Node& node, bool by_shuffle) {
  const auto* op = node.as<ConvTranspose>();
  const Shape wanted = infer_type(node.op, b.graph.types(node.inputs), Layout::nchw).shape;
  if (wanted.product() == 0 || b.shape(node.inputs[0]).product() == 0) {
    return b.add(Expand{wanted}, {b.reshape(node.inputs[2], {1, wanted[1], 1, 1})});
  }
  const auto phase_slide = [&](const Slide& slide, int axis) {
    const auto taps = static_cast<int32_t>(ceil_div(slide.extent(), slide.stride));
    const int64_t positions = ceil_div(slide.pad_before + wanted[axis], slide.stride);
    const int64_t beyond = std::max<int64_t>(positions - b.shape(node.inputs[0])[axis], 0);
    return Slide{.kernel = taps, .pad_before = taps - 1, .pad_after = static_cast<int32_t>(beyond)};
  };
  const auto& [y, x] = op->window;
  const Conv conv{{phase_slide(y, 2), phase_slide(x, 3)}, op->groups};
  const int64_t filters = wanted[1];
  const int64_t phases = int64_t{y.stride} * x.stride;
  const ValueId weights =
      b.constant(phase_weights(*b.graph.constant(node.inputs[1]), op->window, conv.window));
  const ValueId bias = b.add(Expand{{filters, phases}}, {b.reshape(node.inputs[2], {filters, 1})});

  ValueId result = b.add(conv, {node.inputs[0], weights, b.reshape(bias, {filters * phases})});
  const auto [n, channels, height, width] = b.shape(result).as<4>();
  if (phases > 1 && by_shuffle && y.stride == x.stride) {
    result = b.add(Shuffle{Shuffling::depth_to_space, y.stride, true}, {result});
  } else if (phases > 1) {
    result = b.transpose(b.reshape(result, {n, filters, y.stride, x.stride, height, width}),
                         {0, 1, 4, 2, 5, 3});
    result = b.reshape(result, {n, filters, height * y.stride, width * x.stride});
  }
  return b.slice(
      result,
      Slice::whole(wanted).along(2, y.pad_before, wanted[2]).along(3, x.pad_before, wanted[3]));
}

Tensor weights_before_lowering(const Graph& graph, const Node& layer, const Tensor& lowered) {
  const Shape& shape = graph.shape(layer.inputs[1]);
  if (layer.as<MatMul>() != nullptr) {
    return transposed(lowered.reshaped({shape[1], shape[0]}), {1, 0});
  }
  const auto* op = layer.as<ConvTranspose>();
  if (op == nullptr) return lowered;
  Tensor result(Type::float32(shape));
  for_each_phase_weight(shape, op->window, lowered.shape(), [&](int64_t own, int64_t phased) {
    result.mutable_view().as<float>()[own] = lowered.view().as<float>()[phased];
  });
  return result;
}

Graph lower_to_convolutions(const Graph& graph) {
  // A sweep of its own, because it must meet a product that has not been lowered yet.
  constexpr std::array first{Rule{"lower-dense-with-bias", lower_dense_with_bias}};
  constexpr std::array second{Rule{"lower-dense", lower_dense},
                              Rule{"lower-conv-transpose", lower_conv_transpose}};
  return rewrite(rewrite(graph, first), second);
}

}  // namespace edgewise
