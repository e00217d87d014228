#include "onnx_ops/spelling.h"

#include <numeric>

#include "base/ceilings.h"

namespace edgewise::onnx_format {

using B = BinaryFunction;

ValueId zeros(Builder& b, const Shape& shape, DType dtype) {
  return b.constant(Tensor(Type{dtype, shape, {}}));
}

ValueId integer_scalar(Builder& b, int64_t value) {
  return b.constant(Tensor::integers({}, {&value, 1}));
}

ValueId scalar_like(Builder& b, ValueId like, float value) {
  return b.cast(b.scalar(value), b.type(like).dtype);
}

Tensor blank_table(const Type& type) {
  check_shape(type.shape);
  require_within(Ceiling::folding, type.elements(), "it needs a constant of ", type.shape);
  return Tensor(type);
}

ValueId counting(Builder& b, const Shape& shape) {
  Tensor numbers = blank_table({DType::int64, shape, {}});
  std::iota(numbers.mutable_values<int64_t>().begin(), numbers.mutable_values<int64_t>().end(), 0);
  return b.constant(numbers);
}

ValueId compared(Builder& b, Comparison comparison, ValueId left, ValueId right) {
  return b.add(Compare{comparison}, {left, right});
}

ValueId scaled(Builder& b, ValueId x, float factor) {
  return factor == 1 ? x : b.binary(B::multiply, x, b.scalar(factor));
}

ValueId absolute(Builder& b, ValueId x) {
  if (b.type(x).is_real()) return b.unary(UnaryFunction::abs, x);
  if (b.type(x).dtype == DType::uint8 || b.type(x).dtype == DType::uint16) return x;
  return b.binary(B::maximum, x, b.binary(B::multiply, x, scalar_like(b, x, -1)));
}

ValueId expanded(Builder& b, ValueId x, const Shape& wanted) {
  const Shape shape = broadcast(b.shape(x), wanted);
  x = b.reshape(x, with_rank(b.shape(x), shape.rank()));
  return b.shape(x) == shape ? x : b.add(Expand{shape}, {x});
}

ValueId sliced(Builder& b, ValueId x, int64_t axis, int64_t start, int64_t count, int64_t step) {
  const Slice whole = Slice::whole(b.shape(x));
  return b.slice(x, whole.along(axis, count > 0 ? start : 0, count, count > 1 ? step : 1));
}

ValueId padded(Builder& b, ValueId x, int axis, int64_t before, int64_t after, float value) {
  const Shape shape = b.shape(x);
  const PerAxis none = PerAxis::filled(shape.rank(), 0);
  Pad pad{none, none, Padding::constant, value};
  pad.before[axis] = std::max<int64_t>(before, 0);
  pad.after[axis] = std::max<int64_t>(after, 0);
  if (before > 0 || after > 0) x = b.add(pad, {x});
  return sliced(b, x, axis, pad.before[axis] - before, shape[axis] + before + after);
}

ValueId joined(Builder& b, std::vector<ValueId> parts, int axis) {
  return parts.size() == 1 ? parts[0] : b.add(Concat{axis}, std::move(parts));
}

ValueId stacked(Builder& b, std::vector<ValueId> parts, int axis) {
  for (ValueId& part : parts) {
    const Shape own = b.shape(part);
    require(axis <= own.rank(), "a tensor of shape ", own, " cannot be stacked on axis ", axis);
    Shape shape = own.part(0, axis);
    shape.push_back(1);
    for (const int64_t size : own.part(axis, own.rank())) shape.push_back(size);
    part = b.reshape(part, shape);
  }
  return joined(b, std::move(parts), axis);
}

ValueId without_axis(Builder& b, ValueId x, int axis) {
  const Shape own = b.shape(x);
  Shape shape = own.part(0, axis);
  for (const int64_t size : own.part(axis + 1, own.rank())) shape.push_back(size);
  return b.reshape(x, shape);
}

ValueId moved_axis(Builder& b, ValueId x, int from, int to) {
  Permutation order;
  for (int axis = 0; axis < b.shape(x).rank(); ++axis) {
    const int other = axis < to ? axis : axis - 1;
    order.push_back(axis == to ? from : other + (other >= from ? 1 : 0));
  }
  return b.transpose(x, order);
}

ValueId reduced(Builder& b, Reduction kind, ValueId x, const PerAxis& axes) {
  const Type type = b.type(x);
  const bool whole_image =
      type.is_real() && type.elements() > 0 && type.shape.rank() == 4 && axes == PerAxis{2, 3};
  if (whole_image && (kind == Reduction::mean || kind == Reduction::max)) {
    const Window window{{small_integer(type.shape[2])}, {small_integer(type.shape[3])}};
    return b.add(Pool{kind == Reduction::max ? Pooling::max : Pooling::average, window}, {x});
  }
  if (kind == Reduction::mean && !type.is_real()) {
    // Divides once, because each division drops a fraction.
    const ValueId total = reduced(b, Reduction::sum, b.cast(x, DType::int64), axes);
    const int64_t count = std::max<int64_t>(permute(type.shape, axes).product(), 1);
    return b.cast(b.binary(B::divide, total, integer_scalar(b, count)), type.dtype);
  }
  for (const int64_t axis : axes) x = b.add(Reduce{kind, axis}, {x});
  return x;
}

ValueId matrix_product(Builder& b, ValueId left, ValueId right) {
  const Shape rows = b.shape(left);
  const Shape columns = b.shape(right);
  if (b.type(left).is_real() && rows.product() > 0 && columns.product() > 0) {
    return b.add(MatMul{}, {left, right});
  }
  require(rows.rank() >= 2 && columns.rank() >= 2 && rows.back() == columns[columns.rank() - 2],
          "matrices of shapes ", rows, " and ", columns, " cannot be multiplied");
  Shape upright = rows;
  upright.push_back(1);
  Shape lying = MatMul::batch_of(columns);
  for (const int64_t size : {int64_t{1}, rows.back(), columns.back()}) lying.push_back(size);
  const ValueId terms = b.binary(B::multiply, b.reshape(left, upright), b.reshape(right, lying));
  const int depth_axis = b.shape(terms).rank() - 2;
  Shape shape = b.shape(terms).part(0, depth_axis);
  shape.push_back(columns.back());
  return b.reshape(b.add(Reduce{Reduction::sum, depth_axis}, {terms}), shape);
}

int64_t constant_integer(const Conversion& c, size_t index) {
  const Integers values = c.constant_integers(index);
  require(values.size() == 1, "input ", index, " must be one number");
  return values[0];
}

ValueId index_input(Conversion& c, size_t index) { return c.b.cast(c.input(index), DType::int64); }

ValueId give_outputs(Conversion& c, std::vector<ValueId> values) {
  const ValueId first = values.front();
  values.resize(std::min(values.size(), c.node.outputs.size()));
  c.outputs = std::move(values);
  return first;
}

}  // namespace edgewise::onnx_format
