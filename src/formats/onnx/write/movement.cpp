#include <numeric>

#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

/// Applies a slice or a pad, as `op_along(axis)` gives it, to each axis's positions, and gathers.
template <class OpAlong>
Term gather_each_axis(Draft& d, Term x, OpAlong op_along) {
  for (int axis = 0; axis < d.shape(x).rank(); ++axis) {
    Ints positions(d.shape(x)[axis]);
    std::iota(positions.begin(), positions.end(), 0);
    const Term chosen = d.apply(op_along(axis), {d.list(positions)});
    const auto values = d.tensors[chosen].constant->values<int64_t>();
    if (positions != Ints(values.begin(), values.end())) x = d.apply(Gather{axis}, {x, chosen});
  }
  return x;
}

bool has_mode(const Draft& d, const Pad& op, const Shape& from) {
  if (op.mode == Padding::constant || op.mode == Padding::edge) return true;
  for (int axis = 0; axis < from.rank(); ++axis) {
    // Runtimes go over the input only once.
    if (std::max(op.before[axis], op.after[axis]) >= from[axis]) return false;
  }
  return op.mode == Padding::reflect || d.opset >= 19;
}

/// The part of `x` that the slice takes back out, if it does.
std::optional<Term> joined_part(const Draft& d, const Slice& op, Term x) {
  int64_t start = 0;
  for (const Term part : d.tensors[x].parts) {
    const Slice own = Slice::whole(d.shape(x)).along(0, start, d.shape(part)[0]);
    if (op.starts == own.starts && op.steps == own.steps && op.shape == own.shape) return part;
    start += own.shape[0];
  }
  return std::nullopt;
}

}  // namespace

Term spell(Draft& d, const Concat& op, const Terms& in, const Type& out) {
  Terms parts = in;
  std::erase_if(parts, [&](Term part) { return d.shape(part)[op.axis] == 0; });
  return parts.size() == 1 ? parts[0] : d.emit("Concat", parts, out, {{"axis", op.axis}});
}

Term spell(Draft& d, const Expand& op, const Terms& in, const Type& out) {
  if (d.shape(in[0]) == op.shape) return in[0];
  d.require_opset(8, "Expand");
  return d.emit("Expand", {in[0], d.list(ints(op.shape))}, out);
}

Term expanded(Draft& d, Term x, const Shape& shape) {
  return d.apply(Expand{shape}, {d.reshape(x, with_rank(d.shape(x), shape.rank()))});
}

Term spell(Draft& d, const Pad& op, const Terms& in, const Type& out) {
  if (d.shape(in[0]) == out.shape) return in[0];
  if (!has_mode(d, op, d.shape(in[0]))) {
    return gather_each_axis(d, in[0], [&](int axis) {
      return Pad{{op.before[axis]}, {op.after[axis]}, op.mode};
    });
  }
  if (out.dtype == DType::boolean) return d.cast(d.apply(op, {widened(d, in[0])}), out.dtype);
  if (!out.is_real()) d.require_opset(11, "Pad on integers");
  Ints pads = ints(op.before);
  append(pads, op.after);
  Terms inputs = in;
  Attributes attributes{{"mode", cat(op.mode)}};
  d.pass("pads", pads, 11, inputs, attributes);
  if (d.opset < 11) {
    attributes["value"] = op.value;
  } else if (op.mode == Padding::constant) {
    inputs.push_back(d.scalar(op.value, out.dtype));
  }
  return d.emit("Pad", inputs, out, attributes);
}

Term spell(Draft& d, const Reshape& op, const Terms& in, const Type& out) {
  const Term x = d.tensors[in[0]].reshapes.value_or(in[0]);
  if (d.shape(x) == op.shape) return x;
  const Term result = d.emit("Reshape", {x, d.list(ints(op.shape))}, out,
                             d.opset >= 14 ? Attributes{{"allowzero", flag(false)}} : Attributes{});
  d.tensors[result].reshapes = x;
  return result;
}

Term spell(Draft& d, const Shuffle& op, const Terms& in, const Type& out) {
  // ONNX Runtime has both operators only for floats.
  if (out.is_real() && op.function == Shuffling::depth_to_space && d.opset >= 11) {
    return d.emit(
        "DepthToSpace", in, out,
        {{"blocksize", int64_t{op.factor}}, {"mode", cat(op.block_last ? "CRD" : "DCR")}});
  }
  const Shape from = d.shape(in[0]);
  if (out.is_real() && op.function == Shuffling::space_to_depth &&
      (!op.block_last || from[1] == 1)) {
    return d.emit("SpaceToDepth", in, out, {{"blocksize", int64_t{op.factor}}});
  }
  const Shuffle::Parts parts = op.parts(from);
  return d.reshape(d.transpose(d.reshape(in[0], parts.split), parts.order), parts.result);
}

Term spell(Draft& d, const Slice& op, const Terms& in, const Type& out) {
  if (const auto part = joined_part(d, op, in[0])) return *part;
  const Shape from = d.shape(in[0]);
  Ints starts;
  Ints ends;
  Ints axes;
  Ints steps;
  for (int axis = 0; axis < from.rank(); ++axis) {
    const int64_t step = op.shape[axis] > 1 ? op.steps[axis] : 1;
    if (op.shape[axis] == from[axis] && step == 1) continue;
    if (step == 0 || (step != 1 && d.opset < 10)) {
      return gather_each_axis(d, in[0], [&](int a) {
        return Slice{{op.starts[a]}, {op.steps[a]}, {op.shape[a]}};
      });
    }
    const int64_t end = std::min(op.starts[axis] + op.shape[axis] * step, from[axis]);
    starts.push_back(op.starts[axis]);
    ends.push_back(end < 0 ? -from[axis] - 1 : end);  // -1 would be the last element.
    axes.push_back(axis);
    steps.push_back(step);
  }
  if (axes.empty()) return in[0];
  if (d.opset < 10) {
    return d.emit("Slice", in, out, {{"starts", starts}, {"ends", ends}, {"axes", axes}});
  }
  return d.emit("Slice", {in[0], d.list(starts), d.list(ends), d.list(axes), d.list(steps)}, out);
}

Terms split_along(Draft& d, Term x, int64_t axis, const Ints& sizes) {
  std::vector<Type> parts(sizes.size(), d.type(x));
  for (size_t i = 0; i < sizes.size(); ++i) parts[i].shape[axis] = sizes[i];
  Terms inputs{x};
  Attributes attributes{{"axis", axis}};
  d.pass("split", sizes, 13, inputs, attributes);
  return d.emit_several("Split", inputs, parts, attributes);
}

Term spell(Draft& d, const Transpose& op, const Terms& in, const Type& out) {
  if (op.order == identity_order(op.order.rank())) return in[0];
  return d.emit("Transpose", in, out, {{"perm", ints(op.order)}});
}

}  // namespace edgewise::onnx_format
