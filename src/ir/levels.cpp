#include "ir/levels.h"

#include <cmath>
#include <utility>

namespace edgewise {
namespace {

using B = BinaryFunction;

int32_t lowest_level(DType dtype) { return dtype == DType::int8 ? INT8_MIN : 0; }

/// The levels that `node` rounds to, as integers of `dtype` would hold them.
std::optional<Levels> levels_of(const Node* node, DType dtype) {
  if (node == nullptr || !node->is(UnaryFunction::fake_quantize) ||
      (dtype != DType::int8 && dtype != DType::uint8)) {
    return std::nullopt;
  }
  return Levels{dtype, node->as<Unary>()->alpha,
                static_cast<int32_t>(node->as<Unary>()->beta) + lowest_level(dtype)};
}

/// The node that makes the x of `x function number`, if `node` is that.
const Node* before(const Graph& graph, const Node* node, B function, float number) {
  return node != nullptr && node->is(function) && graph.number(node->inputs[1]) == number
             ? graph.producer(node->inputs[0])
             : nullptr;
}

/// The rounding behind the sum that `integers_of` casts to `dtype`, or null if `sum` is not that.
const Node* rounding_behind(const Graph& graph, const Node* sum, DType dtype) {
  const Node* mark = sum;
  for (int step = 0; step < 3 && mark != nullptr; ++step) mark = graph.producer(mark->inputs[0]);
  const std::optional<Levels> levels = levels_of(mark, dtype);
  const Node* round =
      levels ? before(graph, sum, B::add, static_cast<float>(levels->zero_point)) : nullptr;
  if (round == nullptr || !round->is(UnaryFunction::round)) return nullptr;
  return before(graph, graph.producer(round->inputs[0]), B::divide, levels->scale);
}

const Node* rounding_of_output(const Graph& graph, ValueId output) {
  const Node* cast = graph.producer(output);
  return cast != nullptr && cast->as<Cast>() != nullptr
             ? rounding_behind(graph, graph.producer(cast->inputs[0]), graph.type(output).dtype)
             : nullptr;
}

/// Follows integers back, through nodes that only choose among them, to the real numbers that they
/// were made from, and repeats those nodes on these. `budget` bounds the search.
std::optional<ValueId> reals_behind(Builder& b, ValueId q, const Levels& levels, int& budget) {
  const Node* producer = b.graph.producer(q);
  const DType dtype = b.type(q).dtype;
  if (producer == nullptr || --budget < 0 || (dtype != levels.dtype && dtype != DType::float32)) {
    return std::nullopt;
  }
  if (producer->as<Cast>() != nullptr) return reals_behind(b, producer->inputs[0], levels, budget);
  if (!keeps_scale(producer->op) || producer->as<Pad>() != nullptr) {
    const Node* mark = rounding_behind(b.graph, producer, levels.dtype);
    return levels_of(mark, levels.dtype) == levels ? std::optional(mark->output) : std::nullopt;
  }
  Node node = *producer;
  for (size_t i = 0; i < node.data_inputs().size(); ++i) {
    const std::optional<ValueId> reals = reals_behind(b, node.inputs[i], levels, budget);
    if (!reals) return std::nullopt;
    node.inputs[i] = *reals;
  }
  const Origin own = std::exchange(b.origin, node.origin);
  const ValueId result = b.add(node.op, node.inputs);
  b.origin = own;
  return result;
}

std::optional<Quantization> as_quantization(const std::optional<Levels>& levels) {
  return levels ? std::optional(Quantization{{levels->scale}, levels->zero_point}) : std::nullopt;
}

}  // namespace

ValueId rounded_to(Builder& b, ValueId x, const Levels& levels) {
  const int64_t zero = int64_t{levels.zero_point} - lowest_level(levels.dtype);
  require(std::isfinite(levels.scale) && levels.scale > 0 && zero >= 0 && zero <= UINT8_MAX,
          "a scale of ", levels.scale, " with a zero point of ", levels.zero_point,
          " does not fit ", levels.dtype);
  return b.unary(UnaryFunction::fake_quantize, x, levels.scale, static_cast<float>(zero));
}

ValueId integers_of(Builder& b, ValueId x, const Levels& levels) {
  const ValueId steps = b.binary(B::divide, x, b.scalar(levels.scale));
  const ValueId zero = b.scalar(static_cast<float>(levels.zero_point));
  return b.cast(b.binary(B::add, b.unary(UnaryFunction::round, steps), zero), levels.dtype);
}

ValueId reals_of(Builder& b, ValueId q, const Levels& levels) {
  int budget = 64;
  if (const std::optional<ValueId> reals = reals_behind(b, q, levels, budget)) return *reals;
  const ValueId zero = b.scalar(static_cast<float>(levels.zero_point));
  const ValueId steps = b.binary(B::subtract, b.cast(q, DType::float32), zero);
  return rounded_to(b, b.binary(B::multiply, steps, b.scalar(levels.scale)), levels);
}

std::optional<Quantization> input_levels(const Graph& graph, const Dataflow& flow, ValueId input) {
  const auto next = [&](const Node* node) {
    return node != nullptr ? flow.sole_consumer(node->output) : nullptr;
  };
  const Node* cast = flow.consumers(input).empty() ? nullptr : flow.consumers(input).front();
  while (cast != nullptr && traits_of(cast->op).moves_data) cast = next(cast);
  const Node* product = next(next(cast));
  const std::optional<Levels> levels = levels_of(next(product), graph.type(input).dtype);
  const bool matches = levels && cast->as<Cast>() != nullptr &&
                       before(graph, before(graph, product, B::multiply, levels->scale),
                              B::subtract, static_cast<float>(levels->zero_point)) == cast;
  return matches ? as_quantization(levels) : std::nullopt;
}

std::optional<Quantization> output_levels(const Graph& graph, const Dataflow& flow,
                                          ValueId output) {
  const Node* cast = flow.computing_producer(output);
  return cast != nullptr ? as_quantization(levels_of(rounding_of_output(graph, cast->output),
                                                     graph.type(output).dtype))
                         : std::nullopt;
}

std::optional<ValueId> reals_of_output(const Graph& graph, ValueId output) {
  const Node* mark = rounding_of_output(graph, output);
  return mark != nullptr ? std::optional(mark->output) : std::nullopt;
}

}  // namespace edgewise
