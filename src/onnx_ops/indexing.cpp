#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// Operators that choose elements by their positions.

namespace edgewise::onnx_format {
namespace {

using B = BinaryFunction;

ValueId gather(Conversion& c) {
  const Gather op{c.axis(0)};
  const ValueId indices = index_input(c, 1);
  const Tensor* known = c.b.graph.constant(indices);
  if (known == nullptr) return c.b.add(op, {c.input(0), indices});
  int64_t position = 0;
  for (const int64_t index : known->values<int64_t>()) {
    position = checked_index(index, c.shape(0)[op.axis]);
  }
  if (known->elements() != 1) return c.b.add(op, {c.input(0), indices});
  // One index is a slice, which works in any layout.
  const Shape shape = op.infer(std::array{c.b.type(c.input(0)), known->type()}).shape;
  return c.b.reshape(sliced(c.b, c.input(0), op.axis, position, 1), shape);
}

ValueId gather_elements(Conversion& c) {
  return c.b.add(GatherElements{c.axis(0)}, {c.input(0), index_input(c, 1)});
}

ValueId gather_slices(Conversion& c) {
  return c.b.add(GatherSlices{c.integer("batch_dims", 0)}, {c.input(0), index_input(c, 1)});
}

std::optional<Reduction> scatter_reduction(const Conversion& c) {
  const std::string name = c.text("reduction", "none");
  if (name == "none") return std::nullopt;
  if (name == "mul") return Reduction::product;
  if (name == "min") return Reduction::min;
  require_support(name == "add" || name == "max", "the reduction `", name, "`");
  const bool truths = c.b.type(c.input(0)).dtype == DType::boolean;
  return name == "max" || truths ? Reduction::max : Reduction::sum;
}

ValueId scatter_elements(Conversion& c) {
  return c.b.add(ScatterElements{c.axis(0), scatter_reduction(c)},
                 {c.input(0), index_input(c, 1), c.input(2)});
}

ValueId scatter_slices(Conversion& c) {
  return c.b.add(ScatterSlices{scatter_reduction(c)}, {c.input(0), index_input(c, 1), c.input(2)});
}

/// For each element of a matrix, how far above the main diagonal it lies.
ValueId diagonal_numbers(Builder& b, int64_t rows, int64_t columns) {
  return b.binary(B::subtract, counting(b, {columns}), counting(b, {rows, 1}));
}

ValueId triangle(Conversion& c) {
  const Shape shape = c.shape(0);
  const int rows_axis = normalized_axis(-2, shape.rank());
  const ValueId diagonals = diagonal_numbers(c.b, shape[rows_axis], shape.back());
  const ValueId k = c.has_input(1) ? c.b.reshape(index_input(c, 1), {}) : integer_scalar(c.b, 0);
  const ValueId kept = c.flag("upper", true)
                           ? compared(c.b, Comparison::less_or_equal, k, diagonals)
                           : compared(c.b, Comparison::less_or_equal, diagonals, k);
  return c.b.add(Select{}, {kept, c.input(0), scalar_like(c.b, c.input(0), 0)});
}

ValueId eye_like(Conversion& c) {
  const auto [rows, columns] = c.shape(0).as<2>();
  const ValueId ones = compared(c.b, Comparison::equal, diagonal_numbers(c.b, rows, columns),
                                integer_scalar(c.b, c.integer("k", 0)));
  const std::optional<int64_t> code = c.attribute<int64_t>("dtype");
  if (!code) return c.b.cast(ones, c.b.type(c.input(0)).dtype);
  const auto element = element_type(*code);
  require_support(element.has_value(), "the element type ", *code);
  return c.b.cast(ones, element->dtype);
}

ValueId one_hot(Conversion& c) {
  const int64_t depth = constant_integer(c, 1);
  Shape shape = c.shape(0);
  shape.push_back(1);
  const ValueId indices = c.b.reshape(index_input(c, 0), shape);
  const ValueId positions = counting(c.b, {depth});
  const ValueId from_end = c.b.binary(B::subtract, positions, integer_scalar(c.b, depth));
  const ValueId hot = c.b.binary(B::maximum, compared(c.b, Comparison::equal, indices, positions),
                                 compared(c.b, Comparison::equal, indices, from_end));
  const ValueId values = c.b.reshape(c.input(2), {2});
  const ValueId result =
      c.b.add(Select{}, {hot, sliced(c.b, values, 0, 1, 1), sliced(c.b, values, 0, 0, 1)});
  return moved_axis(c.b, result, shape.rank() - 1,
                    normalized_axis(c.integer("axis", -1), shape.rank()));
}

ValueId reverse_sequence(Conversion& c) {
  const Shape shape = c.shape(0);
  const int time_axis = normalized_axis(c.integer("time_axis", 0), shape.rank());
  const int batch_axis = normalized_axis(c.integer("batch_axis", 1), shape.rank());
  const ValueId steps = along_axis(c.b, counting(c.b, {shape[time_axis]}), time_axis, shape.rank());
  const ValueId lengths = along_axis(c.b, index_input(c, 1), batch_axis, shape.rank());
  const ValueId last = c.b.binary(B::subtract, lengths, integer_scalar(c.b, 1));
  const ValueId sources = c.b.add(Select{}, {compared(c.b, Comparison::less, steps, lengths),
                                             c.b.binary(B::subtract, last, steps), steps});
  return c.b.add(GatherElements{time_axis}, {c.input(0), expanded(c.b, sources, shape)});
}

}  // namespace

Converters indexing_converters() {
  return {
      {"EyeLike", eye_like},
      {"Gather", gather},
      {"GatherElements", gather_elements},
      {"GatherND", gather_slices},
      {"OneHot", one_hot},
      {"ReverseSequence", reverse_sequence},
      {"Scatter", scatter_elements},
      {"ScatterElements", scatter_elements},
      {"ScatterND", scatter_slices},
      {"Trilu", triangle},
  };
}

}  // namespace edgewise::onnx_format
