#include "ir/ops/recurrent.h"

namespace edgewise {
namespace {

/// Adds `x` times the columns of `matrix` from `first` on to `sums`. Rows are `width` long.
void add_product(std::span<const float> x, const float* matrix, int64_t width, int64_t first,
                 std::span<float> sums) {
  for (const float factor : x) {
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += factor * matrix[first + i];
    matrix += width;
  }
}

/// One sequence in one direction. Its states and working memory lie in the operator's output.
class Pass {
 public:
  Pass(const Recurrent& op, Inputs in, View output, int64_t direction, int64_t sequence)
      : op_(op),
        in_(in),
        direction_(direction),
        sequence_(sequence),
        steps_(in[Recurrent::sequences].shape()[0]),
        units_(output.shape()[3]),
        width_(op.gates() * units_),
        row_(output.shape().part(1, 4).product()),
        place_((direction * output.shape()[2] + sequence) * units_),
        results_(output.as<float>() + place_),
        hidden_(results_ + steps_ * row_, units_),
        cell_(results_ + (steps_ + 1) * row_, units_),
        work_(output.as<float>() + (steps_ + 2) * row_, 4 * units_) {}

  void run() {
    const int64_t length = in_[Recurrent::lengths].as<int64_t>()[sequence_];
    require(length >= 0 && length <= steps_, "a sequence of ", steps_,
            " steps cannot have the length ", length);
    if (length == 0) return;
    std::copy_n(in_[Recurrent::first_hidden].as<float>() + place_, units_, hidden_.begin());
    std::copy_n(in_[Recurrent::first_cell].as<float>() + place_, units_, cell_.begin());
    const bool backwards = op_.direction == Direction::reverse || direction_ == 1;
    for (int64_t i = 0; i < length; ++i) {
      const int64_t step = backwards ? length - 1 - i : i;
      take_input(step);
      if (op_.function == Cell::rnn) advance_rnn();
      if (op_.function == Cell::gru) advance_gru();
      if (op_.function == Cell::lstm) advance_lstm();
      std::copy(hidden_.begin(), hidden_.end(), results_ + step * row_);
    }
    std::fill(work_.begin(), work_.end(), 0.0F);
  }

 private:
  /// This direction's part of a parameter.
  const float* parameter(Recurrent::Input input) const {
    return in_[input].as<float>() + direction_ * (in_[input].elements() / op_.directions());
  }

  /// The sums of `count` gates. Those beyond the cell's own gates are spare.
  std::span<float> gates(int64_t first, int64_t count = 1) const {
    return work_.subspan(first * units_, count * units_);
  }

  const Unary& activation(int64_t index) const {
    return op_.activations[direction_ * op_.activations_per_direction() + index];
  }

  float activated(int64_t index, float sum) const {
    return scalar::apply(activation(index),
                         op_.clip ? std::clamp(sum, -*op_.clip, *op_.clip) : sum);
  }

  void take_input(int64_t step) {
    const ConstView x = in_[Recurrent::sequences];
    const int64_t size = x.shape()[2];
    std::copy_n(parameter(Recurrent::biases), width_, work_.begin());
    add_product(std::span(x.as<float>() + (step * x.shape()[1] + sequence_) * size, size),
                parameter(Recurrent::input_weights), width_, 0, gates(0, op_.gates()));
  }

  /// Adds the product of `state`, and its bias, for the gates from `first_gate` on.
  void add_state(std::span<const float> state, int64_t first_gate, std::span<float> sums) const {
    const float* bias = parameter(Recurrent::biases) + width_ + first_gate * units_;
    for (size_t i = 0; i < sums.size(); ++i) sums[i] += bias[i];
    add_product(state, parameter(Recurrent::hidden_weights), width_, first_gate * units_, sums);
  }

  void advance_rnn() {
    add_state(hidden_, 0, gates(0));
    for (int64_t i = 0; i < units_; ++i) hidden_[i] = activated(0, work_[i]);
  }

  void advance_gru() {
    add_state(hidden_, 0, gates(0, 2));
    for (float& sum : gates(0, 2)) sum = activated(0, sum);
    const std::span<float> update = gates(0);
    const std::span<float> reset = gates(1);
    const std::span<float> candidate = gates(2);
    const std::span<float> spare = gates(3);
    if (op_.resets_product) {
      std::fill(spare.begin(), spare.end(), 0.0F);
      add_state(hidden_, 2, spare);
      for (int64_t i = 0; i < units_; ++i) candidate[i] += reset[i] * spare[i];
    } else {
      for (int64_t i = 0; i < units_; ++i) spare[i] = reset[i] * hidden_[i];
      add_state(spare, 2, candidate);
    }
    for (int64_t i = 0; i < units_; ++i) {
      hidden_[i] = (1 - update[i]) * activated(1, candidate[i]) + update[i] * hidden_[i];
    }
  }

  void advance_lstm() {
    enum Gate { input, output, forget, candidate };
    add_state(hidden_, 0, gates(0, 4));
    const float* peepholes = parameter(Recurrent::peepholes);
    for (int64_t i = 0; i < units_; ++i) {
      const auto opening = [&](Gate gate) {
        return activated(0, gates(gate)[i] + peepholes[gate * units_ + i] * cell_[i]);
      };
      const float taken = opening(input);
      const float kept = op_.couples_gates ? 1 - taken : opening(forget);
      cell_[i] = kept * cell_[i] + taken * activated(1, gates(candidate)[i]);
      hidden_[i] = opening(output) * scalar::apply(activation(2), cell_[i]);
    }
  }

  const Recurrent& op_;
  Inputs in_;
  int64_t direction_;
  int64_t sequence_;
  int64_t steps_;
  int64_t units_;
  int64_t width_;  ///< Of all gates together.
  int64_t row_;    ///< The elements of one step of the output.
  int64_t place_;  ///< Where this pass lies in such a row.
  float* results_;
  std::span<float> hidden_;
  std::span<float> cell_;
  std::span<float> work_;
};

}  // namespace

Type Recurrent::infer(Types in) const {
  const auto [steps, batch, size] = in[sequences].shape.as<3>();
  const int64_t units = in[hidden_weights].shape.as<3>()[1];
  const int64_t ways = directions();
  const auto expect = [&](Input input, std::string_view what, const Shape& shape) {
    require_float(in[input]);
    require(in[input].shape == shape, "the ", what, " have the shape ", in[input].shape, ", not ",
            shape);
  };
  require_float(in[sequences]);
  expect(input_weights, "transposed input weights", {ways, size, gates() * units});
  expect(hidden_weights, "transposed recurrence weights", {ways, units, gates() * units});
  expect(biases, "biases", {ways, 2 * gates() * units});
  expect(first_hidden, "initial hidden states", {ways, batch, units});
  expect(first_cell, "initial cell states", {ways, batch, units});
  expect(peepholes, "peepholes", {ways, 3 * units});
  require_indices(in[lengths]);
  require(in[lengths].shape == Shape{batch}, "lengths of shape ", in[lengths].shape, " do not fit ",
          counted(batch, "sequence"));
  require(std::ssize(activations) == ways * activations_per_direction(), "the cell takes ",
          counted(ways * activations_per_direction(), "activation"));
  require(clip.value_or(0) >= 0, "`clip` must not be negative");
  return Type::float32({steps + extra_rows, ways, batch, units});
}

void Recurrent::evaluate(Inputs in, View output) const {
  std::fill_n(output.as<float>(), output.elements(), 0.0F);
  for (int64_t way = 0; way < directions(); ++way) {
    for (int64_t sequence = 0; sequence < output.shape()[2]; ++sequence) {
      Pass(*this, in, output, way, sequence).run();
    }
  }
}

}  // namespace edgewise
