#include <cmath>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Operators that make constants or rearrange elements.

namespace edgewise::onnx_format {
namespace {

Shape shape_from(const Integers& sizes) { return {sizes.begin(), sizes.end()}; }

Integers required_integers(const Conversion& c, std::string_view name, size_t input_index) {
  std::optional<Integers> values = c.integers(name, input_index);
  require(values.has_value(), "`", name, "` is missing");
  return std::move(*values);
}

/// The listed axes of a tensor of `rank`, or else the first `count` axes.
PerAxis axes_of(const std::optional<Integers>& listed, int rank, size_t count) {
  PerAxis axes;
  for (size_t i = 0; i < (listed ? listed->size() : count); ++i) {
    axes.push_back(normalized_axis(listed ? (*listed)[i] : static_cast<int64_t>(i), rank));
  }
  return axes;
}

ValueId constant(Conversion& c) {
  if (const auto value = c.attribute<float>("value_float")) return c.b.scalar(*value);
  if (const auto value = c.attribute<int64_t>("value_int")) return integer_scalar(c.b, *value);
  if (const auto list = c.attribute<Integers>("value_ints")) {
    return c.b.constant(Tensor::integers({std::ssize(*list)}, *list));
  }
  if (const auto list = c.attribute<std::vector<float>>("value_floats")) {
    return c.b.constant(Tensor::floats({std::ssize(*list)}, *list));
  }
  const std::optional<Tensor> tensor = c.attribute<Tensor>("value");
  require_support(tensor.has_value(), "a sparse or string constant");
  return c.b.constant(*tensor);
}

ValueId constant_of_shape(Conversion& c) {
  const Tensor value = c.attribute<Tensor>("value").value_or(Tensor(Type::float32({})));
  return expanded(c.b, c.b.constant(value.reshaped({})), shape_from(c.constant_integers(0)));
}

ValueId range(Conversion& c) {
  const DType dtype = c.b.type(c.input(0)).dtype;
  const auto number = [&](size_t index) {
    require(c.constant(index).elements() == 1, "input ", index, " must be one number");
    return dtype == DType::float32 ? c.constant_floats(index)[0]
                                   : static_cast<double>(c.constant_integers(index)[0]);
  };
  const double count = std::max(std::ceil((number(1) - number(0)) / number(2)), 0.0);
  require(count <= max_elements, "the range has too many values");
  const ValueId steps = c.b.cast(counting(c.b, {static_cast<int64_t>(count)}), dtype);
  const ValueId offsets = c.b.binary(BinaryFunction::multiply, steps, c.input(2));
  return c.b.binary(BinaryFunction::add, offsets, c.input(0));
}

/// Counts a negative position from the end, then brings it into `low..high`.
int64_t position_in(int64_t position, int64_t size, int64_t low, int64_t high) {
  return std::max(low, std::min(position < 0 ? position + size : position, high));
}

ValueId shape(Conversion& c) {
  const int rank = c.shape(0).rank();
  const int64_t start = position_in(c.integer("start", 0), rank, 0, rank);
  const Shape part = c.shape(0).part(start, position_in(c.integer("end", rank), rank, start, rank));
  return c.b.constant(Tensor::integers({part.rank()}, {part.begin(), part.end()}));
}

ValueId reshape(Conversion& c) {
  const Shape from = c.shape(0);
  Shape shape = shape_from(c.constant_integers(1));
  std::optional<int> inferred;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (shape[axis] == 0 && !c.flag("allowzero")) {
      shape[axis] = from[normalized_axis(axis, from.rank())];
    }
    if (shape[axis] == -1 && !inferred) {
      inferred = axis;
      shape[axis] = 1;
    }
  }
  check_shape(shape);
  if (inferred) {
    require(shape.product() > 0, "a size cannot be inferred beside an empty axis");
    shape[*inferred] = from.product() / shape.product();
  }
  require(shape.product() == from.product(), "a tensor of shape ", from, " cannot be reshaped to ",
          c.constant_integers(1));
  return c.b.reshape(c.input(0), shape);
}

ValueId flatten(Conversion& c) {
  const Shape from = c.shape(0);
  const int axis = c.integer("axis", 1) == from.rank() ? from.rank() : c.axis(1);
  return c.b.reshape(c.input(0),
                     {from.part(0, axis).product(), from.part(axis, from.rank()).product()});
}

ValueId squeeze(Conversion& c) {
  const Shape from = c.shape(0);
  const PerAxis axes = axes_of(c.integers("axes", 1), from.rank(), 0);
  Shape shape;
  for (int axis = 0; axis < from.rank(); ++axis) {
    if (axes.rank() > 0 ? !axes.contains(axis) : from[axis] != 1) shape.push_back(from[axis]);
  }
  return c.b.reshape(c.input(0), shape);
}

ValueId unsqueeze(Conversion& c) {
  const Shape from = c.shape(0);
  const Integers listed = required_integers(c, "axes", 1);
  Shape shape = Shape::filled(from.rank() + std::ssize(listed), 1);
  const PerAxis axes = axes_of(listed, shape.rank(), 0);
  for (int axis = 0, taken = 0; axis < shape.rank(); ++axis) {
    if (!axes.contains(axis)) shape[axis] = from[normalized_axis(taken++, from.rank())];
  }
  return c.b.reshape(c.input(0), shape);
}

ValueId transpose(Conversion& c) {
  Integers reversed;
  for (int axis = c.shape(0).rank(); axis-- > 0;) reversed.push_back(axis);
  return c.b.transpose(c.input(0), shape_from(c.attribute<Integers>("perm").value_or(reversed)));
}

ValueId concat(Conversion& c) { return joined(c.b, c.all_inputs(), c.axis(1)); }

ValueId slice(Conversion& c) {
  const Shape from = c.shape(0);
  const Integers starts = required_integers(c, "starts", 1);
  const Integers ends = required_integers(c, "ends", 2);
  const PerAxis axes = axes_of(c.integers("axes", 3), from.rank(), starts.size());
  const Integers steps = c.integers("steps", 4).value_or(Integers(starts.size(), 1));
  require(ends.size() == starts.size() && steps.size() == starts.size() &&
              axes.rank() == std::ssize(starts),
          "starts, ends, axes and steps differ in length");
  Slice op = Slice::whole(from);
  for (int i = 0; i < axes.rank(); ++i) {
    const int64_t size = from[axes[i]];
    const int64_t step = std::clamp(steps[i], -max_elements, max_elements);
    require(step != 0, "a step is 0");
    const int64_t last = step > 0 ? size : size - 1;
    const int64_t start = position_in(starts[i], size, 0, last);
    const int64_t end = position_in(ends[i], size, step > 0 ? 0 : -1, last);
    const int64_t count = std::min(
        size, ceil_div(std::max<int64_t>(step > 0 ? end - start : start - end, 0), std::abs(step)));
    op = op.along(axes[i], count > 0 ? start : 0, count, count > 1 ? step : 1);
  }
  return c.b.slice(c.input(0), op);
}

ValueId split(Conversion& c) {
  const Shape from = c.shape(0);
  const int axis = c.axis(0);
  const int64_t parts = std::ssize(c.node.outputs);
  const int64_t even = ceil_div(from[axis], parts);
  Integers sizes(parts, even);
  sizes.back() = from[axis] - even * (parts - 1);
  sizes = c.integers("split", 1).value_or(sizes);
  int64_t start = 0;
  for (const int64_t size : sizes) {
    c.outputs.push_back(sliced(c.b, c.input(0), axis, start, size));
    start += size;
  }
  require(std::ssize(sizes) == parts && start == from[axis], "the sizes ", sizes,
          " do not divide an axis of ", from[axis], " into ", parts, " parts");
  return c.outputs.front();
}

ValueId tile(Conversion& c) {
  const Integers repeats = c.constant_integers(1);
  require(std::ssize(repeats) == c.shape(0).rank(), "the repeats do not fit the shape ",
          c.shape(0));
  ValueId x = c.input(0);
  for (int axis = 0; axis < std::ssize(repeats); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape shape = c.b.shape(x);
    const auto [outer, size, inner] = AroundAxis(shape, axis);
    x = expanded(c.b, c.b.reshape(x, {outer, 1, size * inner}),
                 {outer, repeats[axis], size * inner});
    shape[axis] *= repeats[axis];
    x = c.b.reshape(x, shape);
  }
  return x;
}

/// Pad keeps its value as a float.
float pad_value(const Conversion& c) {
  const float value = c.real("value", 2, 0);
  require_support(c.b.type(c.input(0)).is_real() || std::abs(value) <= 0x1p24F - 1,
                  "padding integers with a value as large as ", value);
  return value;
}

ValueId pad(Conversion& c) {
  const Shape from = c.shape(0);
  const Integers amounts = required_integers(c, "pads", 1);
  const PerAxis axes = axes_of(c.integers("axes", 3), from.rank(), from.rank());
  require(std::ssize(amounts) == int64_t{2} * axes.rank(), "the pads do not fit the shape ", from);
  const PerAxis none = PerAxis::filled(from.rank(), 0);
  Pad op{none, none, c.choice<Padding>("mode", "constant"), pad_value(c)};
  Slice crop = Slice::whole(from);  // Negative padding crops.
  for (int i = 0; i < axes.rank(); ++i) {
    const int64_t size = from[axes[i]];
    const int64_t before = small_integer(amounts[i]);
    const int64_t after = small_integer(amounts[axes.rank() + i]);
    const int64_t total = before + size + after;
    require(total >= 0, "the pads crop more than an axis of ", size, " has");
    const int64_t start = std::max<int64_t>(-before, 0);
    const int64_t kept = std::max<int64_t>(size - start + std::min<int64_t>(after, 0), 0);
    crop = crop.along(axes[i], kept > 0 ? start : 0, kept);
    op.before[axes[i]] = std::clamp<int64_t>(before, 0, total);
    op.after[axes[i]] = total - kept - op.before[axes[i]];
  }
  const ValueId x = c.b.slice(c.input(0), crop);
  if (op.before == none && op.after == none) return x;
  if (from.product() == 0 && op.mode != Padding::constant) {
    // There is nothing to repeat, which is fine as long as the result is empty too.
    const ValueId result = c.b.add(Pad{op.before, op.after}, {x});
    if (c.b.type(result).elements() == 0) return result;
  }
  return c.b.add(op, {x});
}

int64_t block_size(const Conversion& c) {
  const int64_t block = small_integer(c.integer("blocksize", 0));
  require(block > 0, "`blocksize` must be positive");
  return block;
}

ValueId depth_to_space(Conversion& c) {
  const auto [n, channels, height, width] = c.shape(0).as<4>();
  const int64_t block = block_size(c);
  const int64_t depth = channels / block / block;
  const bool depth_first = c.text("mode", "DCR") == "CRD";
  ValueId x = c.b.reshape(c.input(0), depth_first ? Shape{n, depth, block, block, height, width}
                                                  : Shape{n, block, block, depth, height, width});
  x = c.b.transpose(x, depth_first ? Permutation{0, 1, 4, 2, 5, 3} : Permutation{0, 3, 4, 1, 5, 2});
  return c.b.reshape(x, {n, depth, height * block, width * block});
}

ValueId space_to_depth(Conversion& c) {
  const auto [n, channels, height, width] = c.shape(0).as<4>();
  const int64_t block = block_size(c);
  ValueId x = c.b.reshape(c.input(0), {n, channels, height / block, block, width / block, block});
  const bool depth_first = c.text("mode", "DCR") == "CRD";
  x = c.b.transpose(x, depth_first ? Permutation{0, 1, 3, 5, 2, 4} : Permutation{0, 3, 5, 1, 2, 4});
  return c.b.reshape(x, {n, channels * block * block, height / block, width / block});
}

}  // namespace

Converters movement_converters() {
  return {
      {"Concat", concat},
      {"Constant", constant},
      {"ConstantOfShape", constant_of_shape},
      {"DepthToSpace", depth_to_space},
      {"Expand",
       [](Conversion& c) { return expanded(c.b, c.input(0), shape_from(c.constant_integers(1))); }},
      {"Flatten", flatten},
      {"Identity", [](Conversion& c) { return c.input(0); }},
      {"Pad", pad},
      {"Range", range},
      {"Reshape", reshape},
      {"Shape", shape},
      {"Size", [](Conversion& c) { return integer_scalar(c.b, c.shape(0).product()); }},
      {"Slice", slice},
      {"SpaceToDepth", space_to_depth},
      {"Split", split},
      {"Squeeze", squeeze},
      {"Tile", tile},
      {"Transpose", transpose},
      {"Unsqueeze", unsqueeze},
  };
}

}  // namespace edgewise::onnx_format
