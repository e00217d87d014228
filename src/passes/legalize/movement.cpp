#include <numeric>

#include "passes/legalize/parts.h"

namespace edgewise::legalizations {
namespace {

/// More parts than this are slower on an NPU than one node on the host.
constexpr size_t most_parts = 64;

std::vector<int64_t> whole_numbers(const Builder& b, ValueId constant) {
  const Tensor integers = b.graph.constant(constant)->converted(DType::int64);
  return {integers.values<int64_t>().begin(), integers.values<int64_t>().end()};
}

/// The indices `wanted` of one axis, as runs of neighbours. -1 stands for `fill`.
Result picked(Builder& b, ValueId x, int axis, std::span<const int64_t> wanted, float fill = 0) {
  std::vector<ValueId> parts;
  for (size_t first = 0, last = 0; first < wanted.size(); first = last) {
    const int64_t step = wanted[first] < 0 ? 0 : 1;
    for (++last; last < wanted.size() && wanted[last] == wanted[last - 1] + step;) ++last;
    if (parts.size() == most_parts) return std::nullopt;
    Shape shape = b.shape(x);
    shape[axis] = static_cast<int64_t>(last - first);
    parts.push_back(step == 0 ? filled(b, shape, fill)
                              : sliced(b, x, axis, wanted[first], shape[axis]));
  }
  return joined(b, parts, axis);
}

/// What a Slice, Pad or Expand does along one axis, on an input of `shape`.
Operator along(const Operator& op, int axis, Shape shape) {
  if (const auto* slice = std::get_if<Slice>(&op)) {
    return Slice::whole(shape).along(axis, slice->starts[axis], slice->shape[axis],
                                     slice->steps[axis]);
  }
  if (const auto* pad = std::get_if<Pad>(&op)) {
    const PerAxis none = PerAxis::filled(shape.rank(), 0);
    Pad part{none, none, pad->mode, pad->value};
    part.before[axis] = pad->before[axis];
    part.after[axis] = pad->after[axis];
    return part;
  }
  shape[axis] = std::get<Expand>(op).shape[axis];
  return Expand{shape};
}

/// Those that a Slice, Pad or Expand changes. Empty for other nodes.
std::vector<int> changed_axes(const Builder& b, const Node& node) {
  const auto* slice = node.as<Slice>();
  if (slice == nullptr && node.as<Pad>() == nullptr && node.as<Expand>() == nullptr) return {};
  const Shape input = b.shape(node.inputs[0]);
  std::vector<int> axes;
  for (int axis = 0; axis < input.rank(); ++axis) {
    if (input[axis] != b.shape(node.output)[axis] ||
        (slice != nullptr && slice->steps[axis] != 1)) {
      axes.push_back(axis);
    }
  }
  return axes;
}

Result gathered(Builder& b, const Node& node, int axis) {
  if (b.graph.constant(node.inputs[1]) == nullptr) return std::nullopt;
  std::vector<int64_t> wanted = whole_numbers(b, node.inputs[1]);
  for (int64_t& index : wanted) index = checked_index(index, b.shape(node.inputs[0])[axis]);
  const Result result = picked(b, node.inputs[0], axis, wanted);
  return result ? Result(b.reshape(*result, b.shape(node.output))) : std::nullopt;
}

ValueId shuffled(Builder& b, ValueId x, std::span<const Shuffle> steps) {
  for (const Shuffle& step : steps) x = b.add(step, {x});
  return x;
}

/// `steps`, which move blocks of pixels as `op` does, with the channels put in `op`'s order.
ValueId in_order_of(Builder& b, const Shuffle& op, std::span<const Shuffle> steps, ValueId x) {
  const bool to_space = op.function == Shuffling::depth_to_space;
  const int64_t side = to_space ? 1 : op.factor;
  const ValueId block = positions(b, {1, b.shape(x)[1], side, side});
  const std::vector<int64_t> wanted = whole_numbers(b, b.add(op, {block}));
  const std::vector<int64_t> found = whole_numbers(b, shuffled(b, block, steps));
  std::vector<int64_t> place(found.size());
  for (size_t i = 0; i < found.size(); ++i) place[found[i]] = static_cast<int64_t>(i);
  std::vector<int64_t> order(found.size());
  for (size_t i = 0; i < order.size(); ++i) {
    order[i] = to_space ? wanted[place[i]] : place[wanted[i]];
  }
  const auto reorder = [&](ValueId y) {
    if (std::is_sorted(order.begin(), order.end())) return y;
    const ValueId indices = b.constant(Tensor::integers({std::ssize(order)}, order));
    const ValueId gather = b.add(Gather{1}, {y, indices});
    // As a convolution it can merge into the layer next to it.
    return as_conv(b, Node(*b.graph.producer(gather))).value_or(gather);
  };
  return to_space ? shuffled(b, reorder(x), steps) : reorder(shuffled(b, x, steps));
}

int32_t least_factor(int32_t number) {
  for (int32_t factor = 2; factor * factor <= number; ++factor) {
    if (number % factor == 0) return factor;
  }
  return number;
}

ValueId repeated(Builder& b, ValueId x, int32_t rows, int32_t columns) {
  const Shape shape = b.shape(x);
  return b.add(
      Resize{{static_cast<int32_t>(shape[2] * rows), static_cast<int32_t>(shape[3] * columns)},
             {static_cast<float>(rows), static_cast<float>(columns)}},
      {x});
}

Result resize_in_steps(Builder& b, const Resize& op, ValueId x) {
  const auto times = repetitions(op, b.shape(x));
  if (!times) return std::nullopt;
  const auto [rows, columns] = *times;
  const bool plain = op.interpolation == Interpolation::nearest &&
                     op.coordinates == Coordinates::asymmetric && op.rounding == Rounding::floor;
  if (!plain) return repeated(b, x, rows, columns);
  const int32_t first_rows = least_factor(rows);
  const int32_t first_columns = least_factor(columns);
  if (first_rows == rows && first_columns == columns) return std::nullopt;
  return repeated(b, repeated(b, x, first_rows, first_columns), rows / first_rows,
                  columns / first_columns);
}

}  // namespace

ValueId positions(Builder& b, const Shape& shape) {
  Tensor tensor(Type::float32(shape));
  std::iota(tensor.mutable_values<float>().begin(), tensor.mutable_values<float>().end(), 0.0F);
  return b.constant(tensor);
}

std::optional<std::array<int32_t, 2>> repetitions(const Resize& op, const Shape& input) {
  std::array<int32_t, 2> times{};
  for (const int axis : {0, 1}) {
    const int64_t size = input[2 + axis];
    if (op.sizes[axis] % size != 0) return std::nullopt;
    times[axis] = static_cast<int32_t>(op.sizes[axis] / size);
    for (int64_t position = 0; position < op.sizes[axis]; ++position) {
      const Resize::Taps taps = op.taps(axis, position, size);
      for (int tap = 0; tap < taps.count; ++tap) {
        if (taps.weight[tap] != 0 && taps.index[tap] != position / times[axis]) return std::nullopt;
      }
    }
  }
  return times;
}

Result as_products(Builder& b, const Node& node) {
  const auto* op = node.as<Resize>();
  if (op == nullptr) return std::nullopt;
  ValueId x = node.inputs[0];
  for (const int axis : {1, 0}) {
    const int64_t size = b.shape(x)[3];
    Tensor matrix(Type::float32({size, op->sizes[axis]}));
    for (int64_t position = 0; position < op->sizes[axis]; ++position) {
      const Resize::Taps taps = op->taps(axis, position, size);
      for (int tap = 0; tap < taps.count; ++tap) {
        matrix.mutable_values<float>()[taps.index[tap] * op->sizes[axis] + position] +=
            taps.weight[tap];
      }
    }
    x = b.transpose(b.add(MatMul{}, {x, b.constant(matrix)}), {0, 1, 3, 2});
  }
  return x;
}

Result as_slices(Builder& b, const Node& node) {
  if (const auto* op = node.as<Gather>()) return gathered(b, node, static_cast<int>(op->axis));
  const auto* pad = node.as<Pad>();
  const auto* slice = node.as<Slice>();
  const std::vector<int> axes = changed_axes(b, node);
  if (axes.empty() || (slice != nullptr && slice->steps == Slice::whole(slice->shape).steps)) {
    return std::nullopt;
  }
  Result x = node.inputs[0];
  for (size_t i = 0; i < axes.size() && x; ++i) {
    Shape line = Shape::filled(b.shape(*x).rank(), 1);
    line[axes[i]] = b.shape(*x)[axes[i]];
    Operator part = along(node.op, axes[i], line);
    if (pad != nullptr) std::get<Pad>(part).value = -1;
    x = picked(b, *x, axes[i], whole_numbers(b, b.add(part, {positions(b, line)})),
               pad != nullptr ? pad->value : 0);
  }
  return x;
}

Result as_transposes(Builder& b, const Node& node) {
  const auto* op = node.as<Shuffle>();
  if (op == nullptr) return std::nullopt;
  const auto [split, order, result] = op->parts(b.shape(node.inputs[0]));
  return b.reshape(transposed_in_steps(b, b.reshape(node.inputs[0], split), order), result);
}

Result split_in_steps(Builder& b, const Node& node) {
  ValueId x = node.inputs[0];
  if (const auto* op = node.as<Resize>()) return resize_in_steps(b, *op, x);
  if (const auto* op = node.as<Transpose>()) {
    return op->order == Permutation{0, 1, 3, 2} ? std::nullopt
                                                : Result(transposed_in_steps(b, x, op->order));
  }
  if (const auto* op = node.as<Concat>(); op != nullptr && node.inputs.size() > 2) {
    const auto middle = node.inputs.begin() + std::ssize(node.inputs) / 2;
    const auto axis = static_cast<int>(op->axis);
    return joined(b,
                  {joined(b, {node.inputs.begin(), middle}, axis),
                   joined(b, {middle, node.inputs.end()}, axis)},
                  axis);
  }
  if (const auto* op = node.as<Shuffle>()) {
    const int32_t first = least_factor(op->factor);
    if (op->function == Shuffling::channel_shuffle || first == op->factor) return std::nullopt;
    const std::array steps{Shuffle{op->function, first, op->block_last},
                           Shuffle{op->function, op->factor / first, op->block_last}};
    return in_order_of(b, *op, steps, x);
  }
  const std::vector<int> axes = changed_axes(b, node);
  if (axes.size() < 2) return std::nullopt;
  for (const int axis : axes) x = b.add(along(node.op, axis, b.shape(x)), {x});
  return x;
}

Result other_block_order(Builder& b, const Node& node) {
  const auto* op = node.as<Shuffle>();
  if (op == nullptr || op->function == Shuffling::channel_shuffle) return std::nullopt;
  return in_order_of(b, *op, std::array{Shuffle{op->function, op->factor, !op->block_last}},
                     node.inputs[0]);
}

}  // namespace edgewise::legalizations
