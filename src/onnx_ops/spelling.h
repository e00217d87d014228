#pragma once

#include "onnx_ops/conversion.h"

// Small phrases of IR operators that several converters use.

namespace edgewise::onnx_format {

ValueId zeros(Builder& b, const Shape& shape, DType dtype = DType::float32);
ValueId integer_scalar(Builder& b, int64_t value);
/// `value` as a scalar of the same type as `like`.
ValueId scalar_like(Builder& b, ValueId like, float value);
/// For a constant that a converter makes up. Throws an Error if that is too much work.
Tensor blank_table(const Type& type);
/// 0, 1, 2 and so on as int64, in a shape that has one axis longer than 1.
ValueId counting(Builder& b, const Shape& shape);

ValueId compared(Builder& b, Comparison comparison, ValueId left, ValueId right);
ValueId scaled(Builder& b, ValueId x, float factor);
ValueId absolute(Builder& b, ValueId x);

/// `x` broadcast against `wanted`.
ValueId expanded(Builder& b, ValueId x, const Shape& wanted);
/// `count` indices of one axis, from `start` on and `step` apart.
ValueId sliced(Builder& b, ValueId x, int64_t axis, int64_t start, int64_t count, int64_t step = 1);
/// Lengthens one axis with `value`. A negative amount crops.
ValueId padded(Builder& b, ValueId x, int axis, int64_t before, int64_t after, float value = 0);
ValueId joined(Builder& b, std::vector<ValueId> parts, int axis);
/// Along a new axis.
ValueId stacked(Builder& b, std::vector<ValueId> parts, int axis);
/// The axis has the size 1.
ValueId without_axis(Builder& b, ValueId x, int axis);
/// Takes the axis `from` out and puts it back in at `to`.
ValueId moved_axis(Builder& b, ValueId x, int from, int to);

/// Keeps `axes` with size 1.
ValueId reduced(Builder& b, Reduction kind, ValueId x, const PerAxis& axes);
/// MatMul, also for integers and for empty matrices.
ValueId matrix_product(Builder& b, ValueId left, ValueId right);

/// Input `index`, which must be one constant number.
int64_t constant_integer(const Conversion& c, size_t index);
/// Input `index` as int64.
ValueId index_input(Conversion& c, size_t index);
/// Sets as many of `values` as the node has outputs, and gives the first.
ValueId give_outputs(Conversion& c, std::vector<ValueId> values);

}  // namespace edgewise::onnx_format
