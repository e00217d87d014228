#include "formats/tflite/tensors.h"
#include "formats/tflite/writer/draft.h"
#include "formats/tflite/writer/transposes.h"
#include "ir/emulator.h"

// The members of Draft that move elements.

namespace edgewise::tflite_format {
namespace {

constexpr int most_transposed_axes = 6;

/// The shape as [outer, size, inner].
Shape around(const Shape& shape, int axis) {
  const auto [outer, size, inner] = AroundAxis(shape, axis);
  return {outer, size, inner};
}

}  // namespace

TensorId Draft::folded(const Operator& op, TensorId x, const Shape& shape) {
  const Tensor data = *tensors[x].data;
  const TensorId id = variable(type(x).with_shape(shape));
  tensors[id].data = evaluate(op, {&data, 1}, data.type().with_shape(shape));
  return id;
}

TensorId Draft::reshape(TensorId x, const Shape& shape) {
  if (shape == this->shape(x)) return x;
  if (tensors[x].data) return folded(Reshape{shape}, x, shape);
  if (const DraftNode* node = made_by(x, "RESHAPE")) return reshape(node->inputs[0], shape);
  return add("RESHAPE", {x, integers(shape)}, type(x).with_shape(shape));
}

TensorId Draft::transpose(TensorId x, const Permutation& order) {
  const Shape result = permute(shape(x), order);
  if (tensors[x].data) return folded(Transpose{order}, x, result);
  if (const auto found = transposed_from_.find(x); found != transposed_from_.end()) {
    return transpose(found->second.first, permute(found->second.second, order));
  }
  const Turn lean = fewest_axes(shape(x), order);
  if (lean.order.rank() <= 1) return reshape(x, result);
  const Turn whole = order.rank() <= 4 ? Turn{shape(x), order} : lean;
  std::vector<Turn> turns;
  if ((type(x).is_quantized() && !suits_npu(whole)) || whole.order.rank() > most_transposed_axes) {
    turns = in_small_turns(shape(x), order);
  }
  if (turns.empty()) {
    require_support(whole.order.rank() <= most_transposed_axes, "transposing so many axes");
    turns = {whole};
  }
  TensorId id = x;
  for (const Turn& turn : turns) {
    id = add("TRANSPOSE", {reshape(id, turn.shape), integers(turn.order)},
             type(x).with_shape(permute(turn.shape, turn.order)));
  }
  id = reshape(id, result);
  transposed_from_[id] = {x, order};
  return id;
}

TensorId Draft::slice(TensorId x, const Slice& slice) {
  enum { end_mask_field = 1 };
  const int rank = slice.shape.rank();
  const bool contiguous = slice.steps == PerAxis::filled(rank, 1);
  if (contiguous && slice.shape == shape(x)) return x;
  // Ethos-U steps only over what would be an image's rows and columns.
  bool suits_npu = true;
  for (int axis = 0; axis < rank; ++axis) {
    suits_npu = suits_npu && (slice.steps[axis] == 1 || axis == rank - 3 || axis == rank - 2);
  }
  if (rank > most_axes || (type(x).is_quantized() && !suits_npu)) {
    for (int axis = 0; axis < rank; ++axis) {
      Shape result = shape(x);
      const Shape flat = around(result, axis);
      result[axis] = slice.shape[axis];
      const Slice part =
          Slice::whole(flat).along(1, slice.starts[axis], result[axis], slice.steps[axis]);
      x = reshape(this->slice(reshape(x, flat), part), result);
    }
    return x;
  }
  const Type result = type(x).with_shape(slice.shape);
  if (contiguous) return add("SLICE", {x, integers(slice.starts), integers(slice.shape)}, result);
  PerAxis ends;
  int32_t open_ends = 0;  // An end of -1 would count from the back.
  for (int axis = 0; axis < rank; ++axis) {
    const int64_t step = slice.steps[axis];
    ends.push_back(slice.starts[axis] + (slice.shape[axis] - 1) * step + (step > 0 ? 1 : -1));
    if (ends.back() < 0) open_ends |= 1 << axis;
  }
  return add("STRIDED_SLICE", {x, integers(slice.starts), integers(ends), integers(slice.steps)},
             result, {Options::strided_slice, {{end_mask_field, open_ends}}});
}

TensorId Draft::pad(TensorId x, const PerAxis& before, const PerAxis& after, float value) {
  Shape result = shape(x);
  Integers borders;
  for (int axis = 0; axis < result.rank(); ++axis) {
    borders.insert(borders.end(), {before[axis], after[axis]});
    result[axis] += before[axis] + after[axis];
    if (result.rank() > most_axes) {
      const TensorId flat = reshape(x, around(shape(x), axis));
      x = reshape(pad(flat, {0, before[axis], 0}, {0, after[axis], 0}, value), result);
    }
  }
  if (result == shape(x)) return x;
  const Type stored = type(x).with_shape(result);
  const TensorId sizes = integers({result.rank(), 2}, borders);
  if (value == 0) return add("PAD", {x, sizes}, stored);
  const TensorId filling =
      stored.is_real() ? stored_as(number(value), stored) : cast(number(value), stored.dtype);
  return add("PADV2", {x, sizes, filling}, stored);
}

TensorId Draft::pick(TensorId x, int axis, const Integers& positions) {
  Type result = type(x);
  result.shape[axis] = std::ssize(positions);
  return add("GATHER", {x, integers({std::ssize(positions)}, positions)}, result,
             {Options::gather, {{0, axis}}});
}

}  // namespace edgewise::tflite_format
