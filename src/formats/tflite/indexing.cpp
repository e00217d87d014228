#include <algorithm>
#include <numeric>

#include "formats/tflite/converters.h"
#include "onnx_ops/spelling.h"

// Operators that take parts of a tensor, or that work with indices.

namespace edgewise::tflite_format {
namespace {

/// Part of input 0. The starts come from the file, so they are checked even if it looks whole.
ValueId sliced(Conversion& c, const Slice& part) {
  part.infer(std::array{c.b.type(c.input(0))});
  return c.b.slice(c.input(0), part);
}

ValueId slice(Conversion& c) {
  const Shape from = c.shape(0);
  Slice part{c.per_axis(1), PerAxis::filled(from.rank(), 1), c.per_axis(2)};
  for (int axis = 0; axis < part.shape.rank(); ++axis) {
    if (part.shape[axis] == -1) part.shape[axis] = from[axis] - part.starts[axis];
    if (part.shape[axis] == 0) part.starts[axis] = 0;
  }
  return sliced(c, part);
}

/// Python's `[begin:end:step]` on one axis.
Slice stepping(const Slice& slice, int axis, std::optional<int64_t> begin,
               std::optional<int64_t> end, int64_t step) {
  require(step != 0, "a stride is 0");
  const int64_t size = slice.shape[axis];
  const int64_t low = step > 0 ? 0 : -1;
  const int64_t high = low + size;
  const auto within = [&](int64_t at) { return std::clamp(at < 0 ? at + size : at, low, high); };
  const int64_t first = begin ? within(*begin) : (step > 0 ? low : high);
  const int64_t last = end ? within(*end) : (step > 0 ? high : low);
  const int64_t count =
      ceil_div(std::max<int64_t>(step > 0 ? last - first : first - last, 0), std::abs(step));
  return slice.along(axis, count > 0 ? first : 0, count, count > 1 ? step : 1);
}

ValueId strided_slice(Conversion& c) {
  enum { begin_mask, end_mask, ellipsis_mask, new_axis_mask, shrink_mask, end_is_offset };
  const Table options = c.options(Options::strided_slice);
  const auto has = [&](int mask, int entry) {
    return (options.scalar<uint32_t>(mask) >> entry & 1U) != 0;
  };
  const Shape from = c.shape(0);
  const PerAxis begins = c.per_axis(1);
  const PerAxis ends = c.per_axis(2);
  const PerAxis steps = c.per_axis(3);
  const int entries = begins.rank();
  require(ends.rank() == entries && steps.rank() == entries,
          "the begins, ends and strides differ in number");
  int unlisted = from.rank();  // The axes that an ellipsis stands for.
  for (int i = 0; i < entries; ++i) {
    if (!has(ellipsis_mask, i) && !has(new_axis_mask, i)) --unlisted;
  }
  require(unlisted >= 0, "the slice has more axes than its input of shape ", from);

  Slice part = Slice::whole(from);
  Shape shape;
  int axis = 0;
  const auto keep_unlisted = [&] {
    for (; unlisted > 0; --unlisted) shape.push_back(from[axis++]);
  };
  const auto unless = [&](int mask, int entry, int64_t at) {
    return has(mask, entry) ? std::nullopt : std::optional(at);
  };
  for (int i = 0; i < entries; ++i) {
    if (has(ellipsis_mask, i)) {
      keep_unlisted();
    } else if (has(new_axis_mask, i)) {
      shape.push_back(1);
    } else if (has(shrink_mask, i)) {
      const int64_t at = unless(begin_mask, i, begins[i]).value_or(0);
      part = part.along(axis, at < 0 ? at + from[axis] : at, 1);
      ++axis;
    } else {
      std::optional<int64_t> end = unless(end_mask, i, ends[i]);
      const std::optional<int64_t> begin = unless(begin_mask, i, begins[i]);
      if (end && options.flag(end_is_offset)) {
        end = *end + stepping(part, axis, begin, {}, steps[i]).starts[axis];
      }
      part = stepping(part, axis, begin, end, steps[i]);
      shape.push_back(part.shape[axis++]);
    }
  }
  keep_unlisted();
  return c.b.reshape(sliced(c, part), shape);
}

ValueId reverse(Conversion& c) {
  Slice part = Slice::whole(c.shape(0));
  for (const int64_t axis : c.integers(1)) {
    part = stepping(part, normalized_axis(axis, part.shape.rank()), {}, {}, -1);
  }
  return c.b.slice(c.input(0), part);
}

ValueId split_into(Conversion& c, ValueId x, int axis, const Integers& sizes) {
  const Shape shape = c.b.shape(x);
  require(std::accumulate(sizes.begin(), sizes.end(), int64_t{0}) == shape[axis] && !sizes.empty(),
          "parts of ", sizes, " do not make up axis ", axis, " of ", shape);
  int64_t start = 0;
  for (const int64_t size : sizes) {
    c.outputs.push_back(c.b.slice(x, Slice::whole(shape).along(axis, size > 0 ? start : 0, size)));
    start += size;
  }
  return c.outputs[0];
}

ValueId split_evenly(Conversion& c) {
  const int axis = normalized_axis(c.integer(0), c.shape(1).rank());
  const int64_t parts = std::ssize(c.node.outputs);
  return split_into(c, c.input(1), axis, Integers(parts, c.shape(1)[axis] / parts));
}

ValueId split_by_sizes(Conversion& c) {
  const int axis = normalized_axis(c.integer(2), c.shape(0).rank());
  Integers sizes = c.integers(1);
  if (const auto rest = std::find(sizes.begin(), sizes.end(), -1); rest != sizes.end()) {
    *rest = c.shape(0)[axis] - std::accumulate(sizes.begin(), sizes.end(), int64_t{1});
  }
  return split_into(c, c.input(0), axis, sizes);
}

ValueId unpack(Conversion& c) {
  const Shape from = c.shape(0);
  const int axis = normalized_axis(c.options(Options::unpack).scalar<int32_t>(1), from.rank());
  split_into(c, c.input(0), axis, Integers(c.node.outputs.size(), 1));
  for (ValueId& part : c.outputs) part = c.b.reshape(part, without_axis(from, axis));
  return c.outputs[0];
}

/// 0, `step`, 2 * `step` and so on, in `shape`.
ValueId counting(Builder& b, const Shape& shape, int64_t step = 1) {
  Tensor numbers = onnx_format::blank_table({DType::int64, shape, {}});
  int64_t index = 0;
  for (int64_t& number : numbers.mutable_values<int64_t>()) number = step * index++;
  return b.constant(std::move(numbers));
}

ValueId indices_of(Conversion& c, size_t index) { return c.b.cast(c.input(index), DType::int64); }

ValueId gather(Conversion& c) {
  enum { axis_field, batch_axes_field };
  const Table options = c.options(Options::gather);
  const Shape from = c.shape(0);
  const Shape picks = c.shape(1);
  const int axis = normalized_axis(options.scalar<int32_t>(axis_field), from.rank());
  int shared = options.scalar<int32_t>(batch_axes_field);
  if (shared == 0) return c.b.add(Gather{axis}, {c.input(0), indices_of(c, 1)});

  // The batch and the gathered axis become one, so each item's indices move to its own part.
  if (shared < 0) shared += picks.rank();
  require(shared >= 0 && shared <= std::min(axis, picks.rank()) &&
              from.part(0, shared) == picks.part(0, shared),
          "indices of shape ", picks, " do not share a batch with an input of shape ", from);
  const int64_t items = from.part(0, shared).product();
  const int64_t outer = from.part(shared, axis).product();
  const int64_t inner = AroundAxis(from, axis).inner;
  const Shape each = picks.part(shared, picks.rank());
  ValueId x = c.b.reshape(c.input(0), {items, outer, from[axis], inner});
  x = c.b.reshape(c.b.transpose(x, {0, 2, 1, 3}), {items * from[axis], outer, inner});
  const ValueId own = c.b.reshape(indices_of(c, 1), {items, each.product()});
  const ValueId moved = c.b.binary(BinaryFunction::add, own, counting(c.b, {items, 1}, from[axis]));
  Shape shape = from.part(0, axis);
  for (const int64_t size : each) shape.push_back(size);
  for (const int64_t size : from.part(axis + 1, from.rank())) shape.push_back(size);
  return c.b.reshape(c.b.transpose(c.b.add(Gather{0}, {x, moved}), {0, 2, 1, 3}), shape);
}

ValueId embedding_lookup(Conversion& c) {
  return c.b.add(Gather{0}, {c.input(1), indices_of(c, 0)});
}

ValueId one_hot(Conversion& c) {
  const int rank = c.shape(0).rank() + 1;
  const int axis = normalized_axis(c.options(Options::one_hot).scalar<int32_t>(0), rank);
  Shape classes = Shape::filled(rank, 1);
  classes[axis] = c.integer(1);
  const ValueId indices = c.b.reshape(indices_of(c, 0), with_axis(c.shape(0), axis));
  const ValueId hot = c.b.add(Compare{}, {indices, counting(c.b, classes)});
  return c.b.add(Select{}, {hot, c.input(2), c.input(3)});
}

ValueId gather_slices(Conversion& c) {
  return c.b.add(GatherSlices{}, {c.input(0), indices_of(c, 1)});
}

/// Updates at the same place add up.
ValueId scatter_slices(Conversion& c) {
  const ValueId zeros = c.b.constant(Tensor(c.b.type(c.input(1)).with_shape(c.per_axis(2))));
  return c.b.add(ScatterSlices{Reduction::sum}, {zeros, indices_of(c, 0), c.input(1)});
}

template <bool Largest>
ValueId position_of_extreme(Conversion& c) {
  const Shape from = c.shape(0);
  const int axis = normalized_axis(c.integer(1), from.rank());
  Permutation axis_last = without_axis(identity_order(from.rank()), axis);
  axis_last.push_back(axis);
  const ValueId best = c.b.add(TopK{1, Largest}, {c.b.transpose(c.input(0), axis_last)});
  return c.b.cast(c.b.reshape(best, without_axis(from, axis)), stored_dtype(c.output_tensor()));
}

ValueId top_k(Conversion& c) {
  const ValueId best = c.b.add(TopK{c.integer(1)}, {c.input(0)});
  c.outputs = {c.b.add(GatherElements{c.shape(0).rank() - 1}, {c.input(0), best}),
               c.b.cast(best, stored_dtype(c.output_tensor(1)))};
  return c.outputs[0];
}

}  // namespace

Converters indexing_converters() {
  return {
      {"ARG_MAX", position_of_extreme<true>},
      {"ARG_MIN", position_of_extreme<false>},
      {"EMBEDDING_LOOKUP", embedding_lookup},
      {"GATHER", gather},
      {"GATHER_ND", gather_slices},
      {"ONE_HOT", one_hot},
      {"REVERSE_V2", reverse},
      {"SCATTER_ND", scatter_slices},
      {"SLICE", slice},
      {"SPLIT", split_evenly},
      {"SPLIT_V", split_by_sizes},
      {"STRIDED_SLICE", strided_slice},
      {"TOPK_V2", top_k},
      {"UNPACK", unpack},
  };
}

}  // namespace edgewise::tflite_format
