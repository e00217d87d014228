
#include "formats/onnx/write/spell.h"

namespace edgewise::onnx_format {
namespace {

using B = BinaryFunction;

bool has_coordinates(const Draft& d, Coordinates coordinates) {
  if (coordinates == Coordinates::tf_half_pixel_for_nn) return d.opset == 11 || d.opset == 12;
  return d.opset >= (coordinates == Coordinates::half_pixel_symmetric ? 19 : 11);
}

bool read_alike(const Resize& a, const Resize& b, const Shape& from) {
  for (const int axis : {0, 1}) {
    for (int64_t position = 0; position < a.sizes[axis]; ++position) {
      const Resize::Taps first = a.taps(axis, position, from[2 + axis]);
      const Resize::Taps second = b.taps(axis, position, from[2 + axis]);
      if (first.index != second.index || first.weight != second.weight) return false;
    }
  }
  return true;
}

/// Whether the scales give the sizes, in whichever precision a reader multiplies.
bool scales_give_sizes(const Resize& op, const Shape& from) {
  const auto holds = [&](int axis) {
    const auto size = static_cast<float>(from[2 + axis]);
    return static_cast<int64_t>(size * op.scales[axis]) == op.sizes[axis] &&
           static_cast<int64_t>(double{size} * op.scales[axis]) == op.sizes[axis];
  };
  return holds(0) && holds(1);
}

/// One with the same results whose mode the opset has, and that scales or sizes alone describe.
std::optional<Resize> writable(const Draft& d, const Resize& op, const Shape& from) {
  Resize other = op;
  for (int axis = 0; axis < 2 && !scales_give_sizes(op, from); ++axis) {
    other.scales[axis] = static_cast<float>(op.sizes[axis]) / static_cast<float>(from[2 + axis]);
  }
  for (const Coordinates coordinates :
       {op.coordinates, Coordinates::asymmetric, Coordinates::half_pixel}) {
    for (const Rounding rounding : {op.rounding, Rounding::floor, Rounding::round_prefer_ceil}) {
      other.coordinates = coordinates;
      other.rounding = rounding;
      if (has_coordinates(d, coordinates) && read_alike(op, other, from)) return other;
    }
  }
  return std::nullopt;
}

/// A weighted sum of gathered rows or columns.
Term resize_axis(Draft& d, const Resize& op, Term x, int axis) {
  const int64_t size = d.shape(x)[2 + axis];
  const Shape line = axis == 0 ? Shape{op.sizes[0], 1} : Shape{op.sizes[1]};
  Term sum = omitted;
  for (int tap = 0; tap < op.taps(axis, 0, size).count; ++tap) {
    Ints indices;
    std::vector<float> weights;
    for (int64_t position = 0; position < op.sizes[axis]; ++position) {
      const Resize::Taps taps = op.taps(axis, position, size);
      indices.push_back(taps.index[tap]);
      weights.push_back(taps.weight[tap]);
    }
    Term part = d.apply(Gather{2 + axis}, {x, d.list(indices)});
    if (op.keeps_scale()) return part;
    part = d.binary(B::multiply, part, d.constant(Tensor::floats(line, weights)));
    sum = sum == omitted ? part : d.binary(B::add, sum, part);
  }
  return sum;
}

}  // namespace

Term spell(Draft& d, const Resize& op, const Terms& in, const Type& out) {
  const Shape from = d.shape(in[0]);
  const std::optional<Resize> plain = writable(d, op, from);
  if (!plain) return resize_axis(d, op, resize_axis(d, op, in[0], 0), 1);
  const auto nothing = [&] {
    return d.opset >= 13 ? omitted : d.constant(Tensor(Type::float32({0})));
  };
  Terms inputs{in[0], nothing()};
  if (scales_give_sizes(*plain, from)) {
    const std::array scales{1.0F, 1.0F, plain->scales[0], plain->scales[1]};
    inputs.push_back(d.constant(Tensor::floats({4}, scales)));
  } else {
    inputs.insert(inputs.end(), {nothing(), d.list(ints(out.shape))});
  }
  const bool cubic = op.interpolation == Interpolation::cubic;
  return d.emit("Resize", inputs, out,
                {{"mode", cat(op.interpolation)},
                 {"coordinate_transformation_mode", cat(plain->coordinates)},
                 {"nearest_mode", cat(plain->rounding)},
                 {"cubic_coeff_a", op.cubic_coefficient},
                 {"exclude_outside", flag(cubic && op.excludes_outside)},
                 {"extrapolation_value", 0.0F}});
}

Term spell(Draft& d, const RoiAlign& op, const Terms& in, const Type& out) {
  // Shifting the regions would not do: the older operator also widens those below one pixel.
  d.require_opset(op.half_pixel ? 16 : 10, op.half_pixel ? "RoiAlign with half_pixel" : "RoiAlign");
  Attributes attributes{{"mode", cat(op.pooling == Pooling::max ? "max" : "avg")},
                        {"output_height", int64_t{op.rows}},
                        {"output_width", int64_t{op.columns}},
                        {"sampling_ratio", int64_t{op.samples}},
                        {"spatial_scale", op.scale}};
  if (d.opset >= 16) {
    attributes["coordinate_transformation_mode"] =
        cat(op.half_pixel ? "half_pixel" : "output_half_pixel");
  }
  return d.emit("RoiAlign", in, out, attributes);
}

Term spell(Draft& d, const RoiPool& op, const Terms& in, const Type& out) {
  return d.emit(
      "MaxRoiPool", in, out,
      {{"pooled_shape", std::vector<int64_t>{op.rows, op.columns}}, {"spatial_scale", op.scale}});
}

}  // namespace edgewise::onnx_format
