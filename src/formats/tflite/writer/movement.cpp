#include <numeric>

#include "formats/tflite/writer/spelling.h"
#include "ir/emulator.h"

// Operators that copy elements. The layout pass has given their operands the result's levels.

namespace edgewise::tflite_format {
namespace {

/// Each element's own position, counted from `first`.
Tensor positions_in(const Shape& shape, int64_t first = 0) {
  Tensor positions(Type{DType::int64, shape, {}});
  const auto values = positions.mutable_values<int64_t>();
  std::iota(values.begin(), values.end(), first);
  return positions;
}

Integers listed(const Tensor& positions) {
  return {positions.values<int64_t>().begin(), positions.values<int64_t>().end()};
}

/// As int32, and with none that counts from the end. `sizes` broadcasts against them.
TensorId from_the_front(Draft& d, TensorId indices, const PerAxis& sizes) {
  if (const std::optional<Tensor> known = d.tensors[indices].data) {
    Integers positions = listed(*known);
    for (int64_t i = 0; i < std::ssize(positions); ++i) {
      positions[i] = checked_index(positions[i], sizes[i % sizes.rank()]);
    }
    return d.integers(known->shape(), positions);
  }
  const TensorId limits =
      sizes.rank() == 1 ? d.integers({}, {sizes.begin(), 1}) : d.integers(sizes);
  return d.map("FLOOR_MOD", d.cast(indices, DType::int32), limits);
}

/// The parts of `x` that `offsets` name, when it is seen as rows of `row` elements.
TensorId rows_at(const Spelling& s, TensorId x, int64_t row, TensorId offsets) {
  const int64_t count = s.d.type(offsets).elements();
  const TensorId table = s.d.reshape(x, {s.d.type(x).elements() / std::max<int64_t>(row, 1), row});
  const TensorId rows = s.d.add("GATHER", {table, s.d.reshape(offsets, {count})},
                                s.d.type(x).with_shape({count, row}), {Options::gather});
  return s.d.reshape(rows, s.result.shape);
}

/// With known places and no reduction, a scatter only chooses among the data and the updates.
TensorId scatter(const Operator& op, bool reduces, const Spelling& s) {
  Draft& d = s.d;
  require_support(!reduces && d.tensors[s.inputs[1]].data,
                  "scattering with a reduction or to computed places");
  const int64_t kept = s.shape(0).product();
  const int64_t updates = s.shape(2).product();
  const std::array operands{positions_in(s.shape(0)), *d.tensors[s.inputs[1]].data,
                            positions_in(s.shape(2), kept)};
  const Tensor sources = evaluate(op, operands, operands[0].type());
  const TensorId first = d.reshape(d.stored_as(s.inputs[0], s.result), {kept});
  const TensorId second = d.reshape(d.stored_as(s.inputs[2], s.result), {updates});
  const TensorId both =
      spell(Concat{}, {d, {first, second}, s.result.with_shape({kept + updates})});
  return d.reshape(d.pick(both, 0, listed(sources)), s.result.shape);
}

}  // namespace

TensorId spell(const Reshape& op, const Spelling& s) { return s.d.reshape(s.inputs[0], op.shape); }
TensorId spell(const Slice& op, const Spelling& s) { return s.d.slice(s.inputs[0], op); }
TensorId spell(const Transpose& op, const Spelling& s) {
  return s.d.transpose(s.inputs[0], op.order);
}

TensorId spell(const Concat& op, const Spelling& s) {
  std::vector<TensorId> parts;
  std::copy_if(s.inputs.begin(), s.inputs.end(), std::back_inserter(parts),
               [&](TensorId id) { return s.d.shape(id)[op.axis] > 0; });
  if (parts.size() <= 1) return parts.empty() ? s.inputs[0] : parts[0];
  return s.d.add("CONCATENATION", parts, s.result,
                 {Options::concatenation, {{0, static_cast<int32_t>(op.axis)}}});
}

TensorId spell(const Expand& op, const Spelling& s) {
  PerAxis copies = op.shape;
  for (int axis = 0; axis < copies.rank(); ++axis) {
    if (s.shape()[axis] != 1) copies[axis] = 1;
  }
  return op.shape == s.shape() ? s.inputs[0]
                               : s.d.add("TILE", {s.inputs[0], s.d.integers(copies)}, s.result);
}

TensorId spell(const Pad& op, const Spelling& s) {
  TensorId x = s.inputs[0];
  if (op.mode == Padding::constant) return s.d.pad(x, op.before, op.after, op.value);
  const Shape from = s.shape();
  // An edge that is repeated once is its own mirror image.
  const bool symmetric = op.mode == Padding::edge;
  bool mirrors = op.mode != Padding::wrap && from.rank() <= 5 && s.result.is_real();
  Integers borders;
  for (int axis = 0; axis < from.rank(); ++axis) {
    borders.insert(borders.end(), {op.before[axis], op.after[axis]});
    mirrors =
        mirrors && std::max(op.before[axis], op.after[axis]) <= (symmetric ? 1 : from[axis] - 1);
  }
  if (mirrors) {
    return s.d.add("MIRROR_PAD", {x, s.d.integers({from.rank(), 2}, borders)}, s.result,
                   {Options::mirror_pad, {{0, symmetric}}});
  }
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (s.result.shape[axis] == from[axis]) continue;
    const Tensor line = positions_in({from[axis]});
    const Pad along{{op.before[axis]}, {op.after[axis]}, op.mode};
    x = s.d.pick(
        x, axis,
        listed(evaluate(along, {&line, 1}, line.type().with_shape({s.result.shape[axis]}))));
  }
  return x;
}

TensorId spell(const Gather& op, const Spelling& s) {
  const int64_t count = s.shape(1).product();
  const TensorId indices =
      s.d.reshape(from_the_front(s.d, s.inputs[1], {s.shape()[op.axis]}), {count});
  Shape shape = s.shape();
  shape[op.axis] = count;
  const Slice one = Slice::whole(s.shape());
  const TensorId picked =
      count == 1 && s.d.tensors[indices].data
          ? s.d.slice(s.inputs[0],
                      one.along(op.axis, s.d.tensors[indices].data->values<int32_t>()[0], 1))
          : s.d.add("GATHER", {s.inputs[0], indices}, s.result.with_shape(shape),
                    {Options::gather, {{0, static_cast<int32_t>(op.axis)}}});
  return s.d.reshape(picked, s.result.shape);
}

TensorId spell(const GatherElements& op, const Spelling& s) {
  Draft& d = s.d;
  Strides strides = dense_strides(s.shape());
  const TensorId step = d.integers({strides[op.axis]});
  strides[op.axis] = 0;
  Integers bases(s.result.elements());
  for (int64_t i = 0; i < std::ssize(bases); ++i) bases[i] = offset_of(i, s.shape(1), strides);
  const TensorId flat = d.reshape(s.inputs[1], {std::ssize(bases)});
  const TensorId steps = d.map("MUL", from_the_front(d, flat, {s.shape()[op.axis]}), step);
  return rows_at(s, s.inputs[0], 1, d.map("ADD", steps, d.integers({std::ssize(bases)}, bases)));
}

TensorId spell(const GatherSlices& op, const Spelling& s) {
  Draft& d = s.d;
  const Shape from = s.shape();
  const int64_t listed_axes = s.shape(1).back();
  const Shape sizes = from.part(op.batch_axes, op.batch_axes + listed_axes);
  const int64_t batches = from.part(0, op.batch_axes).product();
  require_support(s.shape(1).product() > 0, "gathering nothing");
  const TensorId indices =
      d.reshape(s.inputs[1], {batches, s.shape(1).product() / batches / listed_axes, listed_axes});
  const TensorId positions = from_the_front(d, indices, sizes);
  const TensorId steps = d.map("MUL", positions, d.integers(dense_strides(sizes)));
  const TensorId within = reduced(d, "SUM", steps, {2}, d.type(steps));
  Integers bases(batches);
  for (int64_t i = 0; i < batches; ++i) bases[i] = i * sizes.product();
  return rows_at(s, s.inputs[0], from.part(op.batch_axes + listed_axes, from.rank()).product(),
                 d.map("ADD", within, d.integers({batches, 1, 1}, bases)));
}

TensorId spell(const ScatterElements& op, const Spelling& s) {
  return scatter(op, op.reduction.has_value(), s);
}
TensorId spell(const ScatterSlices& op, const Spelling& s) {
  return scatter(op, op.reduction.has_value(), s);
}

}  // namespace edgewise::tflite_format
