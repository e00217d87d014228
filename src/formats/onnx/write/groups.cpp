#include "formats/onnx/write/groups.h"

namespace edgewise::onnx_format {
namespace {

/// The shortest slice of `whole` that is a run along `axis` from `start` on, or null.
const Node* run_from(const Graph& graph, const Dataflow& flow, ValueId whole, int axis,
                     int64_t start) {
  const Node* best = nullptr;
  for (const Node* node : flow.consumers(whole)) {
    const auto* slice = node->as<Slice>();
    if (slice == nullptr || slice->shape.product() == 0) continue;
    const Slice run = Slice::whole(graph.shape(whole)).along(axis, start, slice->shape[axis]);
    if (slice->starts == run.starts && slice->steps == run.steps && slice->shape == run.shape &&
        (best == nullptr || run.shape[axis] < graph.shape(best->output)[axis])) {
      best = node;
    }
  }
  return best;
}

}  // namespace

const Node* product_of_gemm(const Graph& graph, const Dataflow& flow, const Node& add) {
  if (!add.is(BinaryFunction::add) || graph.shape(add.output).rank() != 2) return nullptr;
  const auto is_float_constant = [&](ValueId id) {
    return graph.constant(id) != nullptr && !graph.type(id).is_quantized();
  };
  for (const size_t side : {0, 1}) {
    const Node* product = flow.producer(add.inputs[side]);
    const ValueId bias = add.inputs[1 - side];
    if (product == nullptr || product->as<MatMul>() == nullptr) continue;
    const Type& type = graph.type(product->output);
    if (flow.sole_consumer(product->output) == &add && type.shape.rank() == 2 &&
        type.elements() > 0 && !type.is_quantized() && is_float_constant(product->inputs[1]) &&
        is_float_constant(bias) && with_rank(graph.shape(bias), 2) == Shape{1, type.shape[1]}) {
      return product;
    }
  }
  return nullptr;
}

bool is_done_by_rounding(const Graph& graph, const Node& node) {
  const Type& type = graph.type(node.output);
  const bool is_clip = node.is(UnaryFunction::clip);
  if (!(is_clip || node.is(UnaryFunction::relu)) || !type.is_quantized() ||
      graph.constant(node.inputs[0]) != nullptr || !graph.type(node.inputs[0]).stored_like(type)) {
    return false;
  }
  const auto level = [&](float x) {
    return scalar::quantize(x, type.quantization->scale(), type.quantization->zero_point,
                            top_level(type.dtype));
  };
  if (!is_clip) return level(0) == 0;
  return level(node.as<Unary>()->alpha) == 0 &&
         level(node.as<Unary>()->beta) == top_level(type.dtype);
}

std::optional<Tiling> tiling_with(const Graph& graph, const Dataflow& flow, const Node& slice) {
  if (slice.as<Slice>() == nullptr) return std::nullopt;
  const Shape& whole = graph.shape(slice.inputs[0]);
  const Shape& part = graph.shape(slice.output);
  if (part == whole) return std::nullopt;
  Tiling tiling;
  while (part[tiling.axis] == whole[tiling.axis]) ++tiling.axis;
  for (int64_t start = 0; start < whole[tiling.axis];) {
    const Node* next = run_from(graph, flow, slice.inputs[0], tiling.axis, start);
    if (next == nullptr) return std::nullopt;
    tiling.slices.push_back(next);
    start += graph.shape(next->output)[tiling.axis];
  }
  if (!contains(tiling.slices, &slice)) return std::nullopt;
  return tiling;
}

}  // namespace edgewise::onnx_format
