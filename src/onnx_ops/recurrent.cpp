#include <map>

#include "onnx_ops/converters.h"
#include "onnx_ops/spelling.h"

// RNN, GRU and LSTM.

namespace edgewise::onnx_format {
namespace {

using U = UnaryFunction;

std::vector<std::string> activation_names(const Conversion& c, const Recurrent& op) {
  if (auto listed = c.attribute<std::vector<std::string>>("activations")) {
    // An RNN's default lists two, whatever its direction.
    if (op.function == Cell::rnn && listed->size() == 2) listed->resize(op.directions());
    return *listed;
  }
  std::vector<std::string> names(op.directions() * op.activations_per_direction(), "Tanh");
  for (int64_t way = 0; op.function != Cell::rnn && way < op.directions(); ++way) {
    names[way * op.activations_per_direction()] = "Sigmoid";
  }
  return names;
}

std::vector<Unary> activations(const Conversion& c, const Recurrent& op) {
  // With their default parameters. One that is 0 here is a parameter that the function lacks.
  static const std::map<std::string, Pointwise> known{
      {"elu", {U::elu, 1}},
      {"hardsigmoid", {U::hard_sigmoid, 0.2F, 0.5F}},
      {"leakyrelu", {U::leaky_relu, 0.01F}},
      {"relu", {U::relu}},
      {"sigmoid", {U::sigmoid}},
      {"softplus", {U::softplus}},
      {"softsign", {U::softsign}},
      {"tanh", {U::tanh}},
  };
  std::vector<Unary> functions;
  for (const std::string& name : activation_names(c, op)) {
    const auto found = known.find(lowercase(name));
    require_support(found != known.end(), "the activation `", name, "`");
    functions.push_back({found->second});
  }
  const auto hand_out = [&](std::string_view name, float Pointwise::*parameter) {
    const auto values = c.attribute<std::vector<float>>(name).value_or(std::vector<float>{});
    auto next = values.begin();
    for (Unary& function : functions) {
      if (function.*parameter != 0 && next != values.end()) function.*parameter = *next++;
    }
  };
  hand_out("activation_alpha", &Pointwise::alpha);
  hand_out("activation_beta", &Pointwise::beta);
  return functions;
}

template <Cell Kind>
ValueId recurrent(Conversion& c) {
  Recurrent op{Kind,
               c.choice<Direction>("direction", "forward"),
               {},
               c.attribute<float>("clip"),
               c.flag("linear_before_reset"),
               c.flag("input_forget")};
  op.activations = activations(c, op);
  const bool batch_first = c.flag("layout");
  const auto swap_batch = [&](ValueId x) { return batch_first ? c.b.transpose(x, {1, 0, 2}) : x; };

  const ValueId x = swap_batch(c.float_input());
  const auto [steps, batch, size] = c.b.shape(x).as<3>();
  const int64_t ways = op.directions();
  const int64_t units = c.shape(2).as<3>()[2];
  const Shape state{ways, batch, units};
  const ValueId all = c.b.add(
      op, {x, c.b.transpose(c.input(1), {0, 2, 1}), c.b.transpose(c.input(2), {0, 2, 1}),
           c.has_input(3) ? c.input(3) : zeros(c.b, {ways, 2 * op.gates() * units}),
           c.has_input(4) ? index_input(c, 4) : expanded(c.b, integer_scalar(c.b, steps), {batch}),
           c.has_input(5) ? swap_batch(c.input(5)) : zeros(c.b, state),
           c.has_input(6) ? swap_batch(c.input(6)) : zeros(c.b, state),
           c.has_input(7) ? c.input(7) : zeros(c.b, {ways, 3 * units})});

  const auto last_state = [&](int64_t row) {
    return swap_batch(c.b.reshape(sliced(c.b, all, 0, row, 1), state));
  };
  std::vector outputs{moved_axis(c.b, sliced(c.b, all, 0, 0, steps), 2, batch_first ? 0 : 2),
                      last_state(steps)};
  if (Kind == Cell::lstm) outputs.push_back(last_state(steps + 1));
  return give_outputs(c, outputs);
}

}  // namespace

Converters recurrent_converters() {
  return {
      {"GRU", recurrent<Cell::gru>},
      {"LSTM", recurrent<Cell::lstm>},
      {"RNN", recurrent<Cell::rnn>},
  };
}

}  // namespace edgewise::onnx_format
