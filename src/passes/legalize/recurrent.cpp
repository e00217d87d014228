#include "passes/legalize/parts.h"

namespace edgewise::legalizations {
namespace {

using B = BinaryFunction;

/// Longer sequences make graphs that vendors' compilers take hours over.
constexpr int64_t most_steps = 64;

bool all_equal(const Tensor* constant, float value) {
  if (constant == nullptr) return false;
  const Tensor floats = constant->converted(DType::float32);
  return std::count(floats.values<float>().begin(), floats.values<float>().end(), value) ==
         floats.elements();
}

/// One direction. Every NPU has convolutions, so a state is one pixel, and time runs along a row.
class Unrolling {
 public:
  Unrolling(Builder& b, const Node& node, int64_t direction)
      : b_(b),
        node_(node),
        op_(*node.as<Recurrent>()),
        direction_(direction),
        units_(b.shape(node.output)[3]),
        hidden_(state(Recurrent::first_hidden)),
        cell_(state(Recurrent::first_cell)) {}

  /// From [N,I,1,T] to [N,H,1,T+2]: each step's hidden state, the last one, and the last cell.
  ValueId run(ValueId sequence) {
    const int64_t steps = b_.shape(sequence)[3];
    const ValueId sums = product(sequence, Recurrent::input_weights, 0, op_.gates());
    const bool backwards = op_.direction == Direction::reverse || direction_ == 1;
    std::vector<ValueId> row(steps);
    for (int64_t i = 0; i < steps; ++i) {
      const int64_t step = backwards ? steps - 1 - i : i;
      advance(sliced(b_, sums, 3, step, 1));
      row[step] = hidden_;
    }
    row.insert(row.end(), {hidden_, cell_});
    return joined(b_, row, 3);
  }

 private:
  ValueId own(Recurrent::Input input) { return sliced(b_, node_.inputs[input], 0, direction_, 1); }

  ValueId state(Recurrent::Input input) {
    return b_.reshape(own(input), {b_.shape(node_.output)[2], units_, 1, 1});
  }

  /// The sums of `count` gates, with their bias.
  ValueId product(ValueId x, Recurrent::Input matrix, int64_t first, int64_t count) {
    const int64_t filters = count * units_;
    const ValueId columns = sliced(b_, own(matrix), 2, first * units_, filters);
    const int64_t earlier = first + (matrix == Recurrent::hidden_weights ? op_.gates() : 0);
    const ValueId bias = sliced(b_, own(Recurrent::biases), 1, earlier * units_, filters);
    return b_.add(Conv{},
                  {x, b_.reshape(b_.transpose(columns, {0, 2, 1}), {filters, b_.shape(x)[1], 1, 1}),
                   b_.reshape(bias, {filters})});
  }

  ValueId gates(ValueId sums, int64_t first, int64_t count = 1) {
    return sliced(b_, sums, 1, first * units_, count * units_);
  }
  ValueId plus(ValueId x, ValueId y) { return b_.binary(B::add, x, y); }
  ValueId times(ValueId x, ValueId y) { return b_.binary(B::multiply, x, y); }
  ValueId activated(int64_t index, ValueId x) {
    return b_.add(op_.activations[direction_ * op_.activations_per_direction() + index], {x});
  }
  ValueId with_state(ValueId sums, int64_t count) {
    const ValueId own_sums = gates(sums, 0, count);
    return plus(own_sums, product(hidden_, Recurrent::hidden_weights, 0, count));
  }

  void advance(ValueId sums) {
    if (op_.function == Cell::rnn) hidden_ = activated(0, with_state(sums, 1));
    if (op_.function == Cell::gru) advance_gru(sums);
    if (op_.function == Cell::lstm) advance_lstm(with_state(sums, 4));
  }

  void advance_gru(ValueId sums) {
    const ValueId openings = activated(0, with_state(sums, 2));
    const ValueId reset = gates(openings, 1);
    const ValueId recalled = op_.resets_product
                                 ? times(product(hidden_, Recurrent::hidden_weights, 2, 1), reset)
                                 : product(times(reset, hidden_), Recurrent::hidden_weights, 2, 1);
    const ValueId candidate = activated(1, plus(gates(sums, 2), recalled));
    const ValueId change = b_.binary(B::subtract, hidden_, candidate);
    hidden_ = plus(candidate, times(gates(openings, 0), change));
  }

  void advance_lstm(ValueId sums) {
    enum Gate { input, output, forget, candidate };
    const ValueId openings = activated(0, gates(sums, input, 3));
    const ValueId content = activated(1, gates(sums, candidate));
    const ValueId taken = times(gates(openings, input), content);
    cell_ = plus(taken, times(gates(openings, forget), cell_));
    const ValueId shown = activated(2, cell_);
    hidden_ = times(gates(openings, output), shown);
  }

  Builder& b_;
  const Node& node_;
  const Recurrent& op_;
  int64_t direction_;
  int64_t units_;
  ValueId hidden_;
  ValueId cell_;
};

bool can_unroll(const Graph& graph, const Node& node) {
  const auto* op = node.as<Recurrent>();
  if (op == nullptr || op->clip || op->couples_gates) return false;
  const auto constant = [&](Recurrent::Input input) { return graph.constant(node.inputs[input]); };
  const int64_t steps = graph.shape(node.inputs[0])[0];
  return steps > 0 && steps <= most_steps && constant(Recurrent::input_weights) != nullptr &&
         constant(Recurrent::hidden_weights) != nullptr && constant(Recurrent::biases) != nullptr &&
         all_equal(constant(Recurrent::lengths), static_cast<float>(steps)) &&
         all_equal(constant(Recurrent::peepholes), 0);
}

}  // namespace

Result unroll(Builder& b, const Node& node) {
  if (!can_unroll(b.graph, node)) return std::nullopt;
  const auto [steps, batch, size] = b.shape(node.inputs[0]).as<3>();
  const auto [rows, ways, same_batch, units] = b.shape(node.output).as<4>();
  const ValueId sequence =
      batch == 1 ? b.transpose(b.reshape(node.inputs[0], {1, 1, steps, size}), nhwc_to_nchw())
                 : b.transpose(b.reshape(node.inputs[0], {1, steps, batch, size}), {2, 3, 0, 1});
  std::vector<ValueId> directions(ways);
  for (int64_t way = 0; way < ways; ++way) directions[way] = Unrolling(b, node, way).run(sequence);
  ValueId all = padded(b, joined(b, directions, 1), 3, 0, rows - steps - 2);
  all = batch == 1 ? b.transpose(all, nchw_to_nhwc())
                   : b.transpose(b.reshape(all, {batch, ways, units, rows}), {3, 1, 0, 2});
  return b.reshape(all, b.shape(node.output));
}

}  // namespace edgewise::legalizations
