#include <cfloat>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Operators that sum up, or rank, the elements along axes.

namespace edgewise::onnx_format {
namespace {

using U = UnaryFunction;
using B = BinaryFunction;

/// The axes that a Reduce node names, in ascending order.
PerAxis reduced_axes(const Conversion& c) {
  const int rank = c.shape(0).rank();
  PerAxis listed;
  for (const int64_t axis : c.integers("axes", 1).value_or(Integers{})) {
    listed.push_back(normalized_axis(axis, rank));
  }
  const bool all = listed.rank() == 0 && !c.flag("noop_with_empty_axes");
  PerAxis axes;
  for (int axis = 0; axis < rank; ++axis) {
    if (all || listed.contains(axis)) axes.push_back(axis);
  }
  return axes;
}

/// Drops `axes`, which have size 1 by now, unless the node keeps them.
ValueId apply_keepdims(Conversion& c, ValueId x, const PerAxis& axes) {
  const Shape shape = c.b.shape(x);
  Shape rest;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!axes.contains(axis)) rest.push_back(shape[axis]);
  }
  return c.flag("keepdims", true) ? x : c.b.reshape(x, rest);
}

ValueId reduce_terms(Conversion& c, Reduction kind, ValueId terms) {
  const PerAxis axes = reduced_axes(c);
  return apply_keepdims(c, reduced(c.b, kind, terms, axes), axes);
}

template <Reduction Kind>
ValueId reduce(Conversion& c) {
  return reduce_terms(c, Kind, c.input(0));
}

/// For integers, `function` is taken in float and loses its fraction.
ValueId in_float(Builder& b, U function, ValueId x) {
  return b.cast(b.unary(function, b.cast(x, DType::float32)), b.type(x).dtype);
}

ValueId sum_of_squares(Conversion& c) {
  return reduce_terms(c, Reduction::sum, c.b.binary(B::multiply, c.input(0), c.input(0)));
}

ValueId log_sum_exp(Conversion& c) {
  const PerAxis axes = reduced_axes(c);
  const ValueId x = c.b.cast(c.input(0), DType::float32);
  // A finite shift, so that infinite elements do not become NaN.
  const ValueId peak = c.b.unary(U::clip, reduced(c.b, Reduction::max, x, axes), -FLT_MAX, FLT_MAX);
  const ValueId terms = c.b.unary(U::exp, c.b.binary(B::subtract, x, peak));
  const ValueId logarithm = c.b.unary(U::log, reduced(c.b, Reduction::sum, terms, axes));
  const ValueId result = apply_keepdims(c, c.b.binary(B::add, logarithm, peak), axes);
  return c.b.cast(result, c.b.type(c.input(0)).dtype);
}

template <Reduction Kind>
ValueId global_pool(Conversion& c) {
  const int rank = c.shape(0).rank();
  const PerAxis axes = identity_order(rank).part(normalized_axis(2, rank), rank);
  return reduced(c.b, Kind, c.float_input(), axes);
}

template <Reduction Kind>
ValueId cumulative(Conversion& c) {
  const int axis = normalized_axis(constant_integer(c, 1), c.shape(0).rank());
  return c.b.add(PrefixScan{Kind, axis, c.flag("exclusive"), c.flag("reverse")}, {c.input(0)});
}

ValueId best_positions(Builder& b, const TopK& op, ValueId x, int axis) {
  const int last = b.shape(x).rank() - 1;
  return moved_axis(b, b.add(op, {moved_axis(b, x, axis, last)}), last, axis);
}

ValueId top_k(Conversion& c) {
  const int axis = c.axis(-1);
  const int64_t k = c.opset < 10 ? c.integer("k", -1) : constant_integer(c, 1);
  const ValueId indices = best_positions(c.b, {k, c.flag("largest", true)}, c.input(0), axis);
  return give_outputs(c, {c.b.add(GatherElements{axis}, {c.input(0), indices}), indices});
}

template <bool Largest>
ValueId arg_extreme(Conversion& c) {
  const int axis = c.axis(0);
  const TopK best{1, Largest};
  if (!c.flag("select_last_index")) {
    return apply_keepdims(c, best_positions(c.b, best, c.input(0), axis), {axis});
  }
  const int64_t size = c.shape(0)[axis];
  const ValueId backwards = sliced(c.b, c.input(0), axis, size - 1, size, -1);
  const ValueId from_end = best_positions(c.b, best, backwards, axis);
  return apply_keepdims(c, c.b.binary(B::subtract, integer_scalar(c.b, size - 1), from_end),
                        {axis});
}

ValueId hardmax(Conversion& c) {
  // Before opset 13 it spans all the axes from `axis` on.
  const bool merges = c.opset < 13;
  const Shape shape = c.shape(0);
  const auto [outer, size, inner] = AroundAxis(shape, c.axis(merges ? 1 : -1));
  const Shape lines = merges ? Shape{outer, size * inner, 1} : Shape{outer, size, inner};
  if (lines.product() == 0) return c.input(0);
  const ValueId best = best_positions(c.b, {}, c.b.reshape(c.float_input(), lines), 1);
  const ValueId chosen = compared(c.b, Comparison::equal, best, counting(c.b, {lines[1], 1}));
  return c.b.reshape(c.b.cast(chosen, DType::float32), shape);
}

}  // namespace

Converters reduction_converters() {
  return {
      {"ArgMax", arg_extreme<true>},
      {"ArgMin", arg_extreme<false>},
      {"CumProd", cumulative<Reduction::product>},
      {"CumSum", cumulative<Reduction::sum>},
      {"GlobalAveragePool", global_pool<Reduction::mean>},
      {"GlobalMaxPool", global_pool<Reduction::max>},
      {"Hardmax", hardmax},
      {"ReduceL1",
       [](Conversion& c) { return reduce_terms(c, Reduction::sum, absolute(c.b, c.input(0))); }},
      {"ReduceL2", [](Conversion& c) { return in_float(c.b, U::sqrt, sum_of_squares(c)); }},
      {"ReduceLogSum",
       [](Conversion& c) { return in_float(c.b, U::log, reduce<Reduction::sum>(c)); }},
      {"ReduceLogSumExp", log_sum_exp},
      {"ReduceMax", reduce<Reduction::max>},
      {"ReduceMean", reduce<Reduction::mean>},
      {"ReduceMin", reduce<Reduction::min>},
      {"ReduceProd", reduce<Reduction::product>},
      {"ReduceSum", reduce<Reduction::sum>},
      {"ReduceSumSquare", sum_of_squares},
      {"TopK", top_k},
  };
}

}  // namespace edgewise::onnx_format
