#include <algorithm>
#include <cmath>

#include "formats/tflite/converters.h"
#include "onnx_ops/spelling.h"

// Operators that reshape, join, pad and repeat, and those that make tensors from shapes.

namespace edgewise::tflite_format {
namespace {

ValueId reshape(Conversion& c) {
  Shape shape;
  if (c.has_input(1) && c.shape(1).rank() == 1) {
    shape = c.per_axis(1);
  } else {
    const auto sizes = c.options(Options::reshape).list<int32_t>(0);
    if (sizes != std::vector{0}) shape = {sizes.begin(), sizes.end()};  // Old files' scalar.
  }
  if (const int64_t rest = std::find(shape.begin(), shape.end(), -1) - shape.begin();
      rest < shape.rank()) {
    shape[rest] = 1;
    check_shape(shape);
    shape[rest] = c.shape(0).product() / std::max<int64_t>(shape.product(), 1);
  }
  return c.b.reshape(c.input(0), shape);
}

ValueId squeeze(Conversion& c) {
  const Shape from = c.shape(0);
  auto axes = c.options(Options::squeeze).list<int32_t>(0);
  for (int32_t& axis : axes) axis = normalized_axis(axis, from.rank());
  Shape shape;
  for (int axis = 0; axis < from.rank(); ++axis) {
    const bool dropped = axes.empty() ? from[axis] == 1 : contains(axes, axis);
    if (!dropped) shape.push_back(from[axis]);
  }
  return c.b.reshape(c.input(0), shape);
}

ValueId with_new_axis(Builder& b, ValueId x, int64_t axis) {
  return b.reshape(x, with_axis(b.shape(x), normalized_axis(axis, b.shape(x).rank() + 1)));
}

ValueId transpose(Conversion& c) {
  Permutation order;
  for (const int64_t axis : c.integers(1)) {
    order.push_back(normalized_axis(axis, c.shape(0).rank()));
  }
  return c.b.transpose(c.input(0), order);
}

ValueId joined(Builder& b, const std::vector<ValueId>& parts, int64_t axis) {
  const Concat concat{normalized_axis(axis, b.shape(parts[0]).rank())};
  return parts.size() == 1 ? parts[0] : b.add(concat, parts);
}

ValueId concatenation(Conversion& c) {
  enum { axis_field, activation_field };
  const Table options = c.options(Options::concatenation);
  return c.activated(joined(c.b, c.all_inputs(), options.scalar<int32_t>(axis_field)),
                     options.scalar<Activation>(activation_field));
}

ValueId pack(Conversion& c) {
  const auto axis = c.options(Options::pack).scalar<int32_t>(1);
  std::vector<ValueId> parts = c.all_inputs();
  for (ValueId& part : parts) part = with_new_axis(c.b, part, axis);
  return joined(c.b, parts, axis);
}

/// Reads a table with a row of two widths for each axis from `first` on.
Pad borders(Conversion& c, size_t index, int first, int count) {
  const int rank = c.shape(0).rank();
  const Integers widths = c.integers(index);
  require(std::ssize(widths) == 2 * count && first + count <= rank, "borders of shape ",
          c.shape(index), " do not fit an input of shape ", c.shape(0));
  Pad pad{PerAxis::filled(rank, 0), PerAxis::filled(rank, 0)};
  for (int i = 0; i < count; ++i) {
    pad.before[first + i] = widths[2 * i];
    pad.after[first + i] = widths[2 * i + 1];
  }
  return pad;
}

ValueId pad(Conversion& c) {
  Pad op = borders(c, 1, 0, c.shape(0).rank());
  if (c.has_input(2)) {
    op.value = c.constant(2).reshaped({}).converted(DType::float32).values<float>()[0];
    constexpr float exact_integers = 1 << 24;  // Pad holds its value as a float.
    require_support(c.b.type(c.input(0)).is_real() || std::abs(op.value) < exact_integers,
                    "padding integers with ", op.value);
  }
  return c.b.add(op, {c.input(0)});
}

ValueId mirror_pad(Conversion& c) {
  Pad op = borders(c, 1, 0, c.shape(0).rank());
  ValueId x = c.input(0);
  if (const bool repeats_edge = c.options(Options::mirror_pad).flag(0); !repeats_edge) {
    op.mode = Padding::reflect;
    return c.b.add(op, {x});
  }
  for (int axis = 0; axis < op.before.rank(); ++axis) {
    const int64_t size = c.b.shape(x)[axis];
    const auto backwards = [&](int64_t first, int64_t count) {
      return c.b.slice(x, Slice::whole(c.b.shape(x)).along(axis, first, count, -1));
    };
    std::vector<ValueId> parts;
    if (op.before[axis] != 0) parts.push_back(backwards(op.before[axis] - 1, op.before[axis]));
    parts.push_back(x);
    if (op.after[axis] != 0) parts.push_back(backwards(size - 1, op.after[axis]));
    x = joined(c.b, parts, axis);
  }
  return x;
}

ValueId expanded(Builder& b, ValueId x, const Shape& shape) {
  x = b.reshape(x, with_rank(b.shape(x), shape.rank()));
  return b.shape(x) == shape ? x : b.add(Expand{shape}, {x});
}

ValueId tile(Conversion& c) {
  ValueId x = c.input(0);
  const PerAxis times = c.per_axis(1);
  require(times.rank() == c.shape(0).rank(), times, " does not fit an input of shape ", c.shape(0));
  for (int axis = 0; axis < times.rank(); ++axis) {
    if (times[axis] == 1) continue;
    Shape shape = c.b.shape(x);
    const auto [outer, size, inner] = AroundAxis(shape, axis);
    x = expanded(c.b, c.b.reshape(x, {outer, 1, size * inner}), {outer, times[axis], size * inner});
    shape[axis] *= times[axis];
    x = c.b.reshape(x, shape);
  }
  return x;
}

/// The block sizes of input 1, for the axes that follow the batch.
PerAxis block_of(Conversion& c) {
  const PerAxis block = c.per_axis(1);
  check_shape(block);
  require(block.product() > 0 && block.rank() < c.shape(0).rank(), "the block ", block,
          " does not fit an input of shape ", c.shape(0));
  return block;
}

// Each axis in turn hands its place within the block to the batch, as the batch's leading part.
ValueId space_to_batch(Conversion& c) {
  const PerAxis block = block_of(c);
  ValueId x = c.b.add(borders(c, 2, 1, block.rank()), {c.input(0)});
  for (int axis = block.rank(); axis > 0; --axis) {
    Shape shape = c.b.shape(x);
    const auto [outer, size, inner] = AroundAxis(shape, axis);
    const int64_t side = block[axis - 1];
    x = c.b.transpose(c.b.reshape(x, {outer * (size / side), side, inner}), {1, 0, 2});
    shape[0] *= side;
    shape[axis] /= side;
    x = c.b.reshape(x, shape);
  }
  return x;
}

ValueId batch_to_space(Conversion& c) {
  if (const std::optional<ValueId> whole = dilated_convolution(c)) return *whole;
  const PerAxis block = block_of(c);
  const Pad crops = borders(c, 2, 1, block.rank());
  ValueId x = c.input(0);
  for (int axis = 1; axis <= block.rank(); ++axis) {
    Shape shape = c.b.shape(x);
    const auto [outer, size, inner] = AroundAxis(shape, axis);
    const int64_t side = block[axis - 1];
    x = c.b.transpose(c.b.reshape(x, {side, outer / side * size, inner}), {1, 0, 2});
    shape[0] /= side;
    shape[axis] *= side;
    const int64_t kept = shape[axis] - crops.before[axis] - crops.after[axis];
    x = c.b.slice(c.b.reshape(x, shape), Slice::whole(shape).along(axis, crops.before[axis], kept));
  }
  return x;
}

ValueId shape_of(Conversion& c) {
  const Shape shape = c.shape(0);
  return c.known_result({shape.rank()}, {shape.begin(), shape.end()});
}

ValueId broadcast_shapes(Conversion& c) {
  const Shape shape = broadcast(c.per_axis(0), c.per_axis(1));
  return c.known_result({shape.rank()}, {shape.begin(), shape.end()});
}

ValueId range(Conversion& c) {
  const DType dtype = c.b.type(c.input(0)).dtype;
  return with_element_type(dtype, [&]<class T>(T) {
    const auto number = [&](size_t index) {
      return c.constant(index).reshaped({}).converted(dtype).values<T>()[0];
    };
    const T start = number(0);
    const T step = number(2);
    using Real = std::conditional_t<std::is_integral_v<T>, double, float>;
    const double count = std::ceil((static_cast<Real>(number(1)) - static_cast<Real>(start)) /
                                   static_cast<Real>(step));
    require(count >= 0 && count <= max_elements, "the steps do not lead to the limit");
    Tensor result = onnx_format::blank_table({dtype, {static_cast<int64_t>(count)}, {}});
    const std::span<T> values = result.mutable_values<T>();
    for (size_t i = 0; i < values.size(); ++i) {
      values[i] = i == 0 ? start : static_cast<T>(values[i - 1] + step);
    }
    return c.b.constant(std::move(result));
  });
}

ValueId zeros_like(Conversion& c) { return c.b.constant(Tensor(c.b.type(c.input(0)))); }

}  // namespace

Converters movement_converters() {
  return {
      {"BATCH_TO_SPACE_ND", batch_to_space},
      {"BROADCAST_ARGS", broadcast_shapes},
      {"BROADCAST_TO", [](Conversion& c) { return expanded(c.b, c.input(0), c.per_axis(1)); }},
      {"CONCATENATION", concatenation},
      {"EXPAND_DIMS", [](Conversion& c) { return with_new_axis(c.b, c.input(0), c.integer(1)); }},
      {"FILL", [](Conversion& c) { return expanded(c.b, c.input(1), c.per_axis(0)); }},
      {"MIRROR_PAD", mirror_pad},
      {"PACK", pack},
      {"PAD", pad},
      {"PADV2", pad},
      {"RANGE", range},
      {"RANK", [](Conversion& c) { return c.known_result({}, {c.shape(0).rank()}); }},
      {"RESHAPE", reshape},
      {"SHAPE", shape_of},
      {"SPACE_TO_BATCH_ND", space_to_batch},
      {"SQUEEZE", squeeze},
      {"TILE", tile},
      {"TRANSPOSE", transpose},
      {"ZEROS_LIKE", zeros_like},
  };
}

}  // namespace edgewise::tflite_format
