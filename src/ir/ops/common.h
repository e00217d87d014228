#pragma once

#include <span>
#include <string_view>

#include "tensor/tensor.h"

// An operator is a struct of attributes with these members:
//
// - `name` and `traits`.
// - `fields`: its attributes, for files (base/reflect.h).
// - `infer(types)`: the output's type. Throws Invalid for wrong inputs or attributes.
// - `evaluate(inputs, output)`: the definition, in plain loops. The runtime calls it too unless it
//   has a step of its own for the operator, and then it must not allocate.
//
// And where they apply:
//
// - `macs(types, output)`: its multiply-adds.
// - `keeps_scale()`: every output element is an input element, though it is no mere copy.
// - `evaluate_levels(inputs, output)`: its integer form, for a first input in uint16. It gives
//   float32.
// - `reordered(order)`: the same operator for operands whose axes are permuted by `order`.
//
// Operators see real numbers as float32, unless their traits say `integer_sums` or `moves_data`:
// a quantized operand is dequantized before, and a quantized result is quantized after.

namespace edgewise {

using Types = std::span<const Type>;
using Inputs = std::span<const ConstView>;

struct Traits {
  int min_inputs = 1;
  int max_inputs = 1;
  bool moves_data = false;    ///< Only copies elements, so it works on quantized bytes as they are.
  bool elementwise = false;   ///< Pairs up broadcast elements, so any order of axes will do.
  bool spatial = false;       ///< Its first input and its output are images in the graph's layout.
  bool integer_sums = false;  ///< Adds up products of quantized operands exactly, in int32.
  bool host_only = false;     ///< No NPU runs it, whatever its shapes.
};

/// With more products in a sum, an int32 could overflow.
inline constexpr int64_t max_integer_depth = 32768;

inline void require_float(const Type& type) {
  require(type.dtype == DType::float32, "expected a float tensor, found ", type.dtype);
}

inline void require_same_dtype(const Type& a, const Type& b) {
  require(a.dtype == b.dtype, "the operands have different types, ", a.dtype, " and ", b.dtype);
}

inline void require_indices(const Type& type) {
  require(type.dtype == DType::int64, "the indices are ", type.dtype, ", not int64");
}

/// The position that `index` names on an axis of `size`. A negative index counts from the end.
inline int64_t checked_index(int64_t index, int64_t size) {
  require(index >= -size && index < size, "the index ", index, " is outside an axis of ", size);
  return index < 0 ? index + size : index;
}

/// A tensor seen as [outer, size, inner] around one axis.
struct AroundAxis {
  int64_t outer;
  int64_t size;
  int64_t inner;

  AroundAxis(const Shape& shape, int64_t axis)
      : outer(shape.part(0, axis).product()),
        size(shape[axis]),
        inner(shape.part(axis + 1, shape.rank()).product()) {}
};

}  // namespace edgewise
