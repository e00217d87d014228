#include <numeric>

#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

/// Each element's own position in a dense tensor.
Term positions(Draft& d, const Shape& shape) {
  Ints all(shape.product());
  std::iota(all.begin(), all.end(), 0);
  return d.reshape(d.list(all), shape);
}

bool has_reduction(const Draft& d, std::optional<Reduction> reduction) {
  if (!reduction) return true;
  return d.opset >= (reduction == Reduction::sum || reduction == Reduction::product ? 16 : 18);
}

/// For an opset that lacks the reduction: compares each position with the target of each update.
/// `gather` reads where the scatter writes.
Term scatter_in_parts(Draft& d, const Operator& gather, Reduction kind, const Terms& in) {
  constexpr int64_t most_pairs = 1 << 24;
  const Type data = d.type(in[0]);
  const int64_t size = data.elements();
  const int64_t count = d.shape(in[2]).product();
  if (size * count > most_pairs) d.require_opset(18, "so large a scatter with a reduction");
  const Term targets = d.reshape(d.apply(gather, {positions(d, data.shape), in[1]}), {1, count});
  const Term hits = d.apply(Compare{}, {positions(d, {size, 1}), targets});
  const Term own = d.reshape(in[0], {size, 1});
  const Term neutral = kind == Reduction::min || kind == Reduction::max
                           ? own
                           : d.scalar(kind == Reduction::sum ? 0 : 1, data.dtype);
  const Term updates = d.apply(Select{}, {hits, d.reshape(in[2], {1, count}), neutral});
  return d.reshape(d.apply(Reduce{kind, 1}, {d.apply(Concat{1}, {own, updates})}), data.shape);
}

Term scatter(Draft& d, const std::string& op_type, const Terms& in,
             std::optional<Reduction> reduction, Attributes attributes) {
  d.require_opset(11, op_type);
  constexpr std::array spellings{"add", "", "min", "max", "mul"};
  if (d.opset >= 16) {
    attributes["reduction"] = cat(reduction ? spellings[static_cast<size_t>(*reduction)] : "none");
  }
  return d.map(op_type, in, std::move(attributes));
}

}  // namespace

Term spell(Draft& d, const Gather& op, const Terms& in, const Type& out) {
  return d.emit("Gather", in, out, {{"axis", op.axis}});
}

Term spell(Draft& d, const GatherElements& op, const Terms& in, const Type& out) {
  d.require_opset(11, "GatherElements");
  return d.emit("GatherElements", in, out, {{"axis", op.axis}});
}

Term spell(Draft& d, const GatherSlices& op, const Terms& in, const Type& out) {
  d.require_opset(11, "GatherND");
  if (d.opset >= 12) return d.emit("GatherND", in, out, {{"batch_dims", op.batch_axes}});
  // Opset 11 has no batch axes, so their coordinates are listed too.
  Shape column = d.shape(in[1]);
  column[column.rank() - 1] = 1;
  Terms coordinates;
  for (int64_t axis = 0; axis < op.batch_axes; ++axis) {
    Shape line = Shape::filled(column.rank(), 1);
    line[axis] = column[axis];
    coordinates.push_back(expanded(d, positions(d, line), column));
  }
  coordinates.push_back(in[1]);
  return d.emit("GatherND", {in[0], d.apply(Concat{column.rank() - 1}, coordinates)}, out);
}

Term spell(Draft& d, const Lookup& /*op*/, const Terms& in, const Type& /*out*/) {
  return d.apply(Gather{0}, {in[1], d.cast(d.cast(in[0], DType::uint8), DType::int64)});
}

Term spell(Draft& d, const ScatterElements& op, const Terms& in, const Type& /*out*/) {
  if (!has_reduction(d, op.reduction)) {
    return scatter_in_parts(d, GatherElements{op.axis}, *op.reduction, in);
  }
  return scatter(d, "ScatterElements", in, op.reduction, {{"axis", op.axis}});
}

Term spell(Draft& d, const ScatterSlices& op, const Terms& in, const Type& /*out*/) {
  if (!has_reduction(d, op.reduction)) {
    return scatter_in_parts(d, GatherSlices{}, *op.reduction, in);
  }
  return scatter(d, "ScatterND", in, op.reduction, {});
}

}  // namespace edgewise::onnx_format
