#pragma once

#include <optional>
#include <vector>

#include "ir/ops/unary.h"

namespace edgewise {

// The gates, their order and their activations are ONNX's.
enum class Cell { rnn, gru, lstm };
constexpr auto names(Cell) { return std::array{"rnn", "gru", "lstm"}; }

enum class Direction { forward, reverse, bidirectional };
constexpr auto names(Direction) { return std::array{"forward", "reverse", "bidirectional"}; }

/// Runs a cell of H units and G gates over T steps of N sequences, in D directions.
///
/// The output is [T + extra_rows, D, N, H]: each step's hidden state, the last hidden state, the
/// last cell state, and rows that are working memory and end as zeros. Steps beyond a sequence's
/// length give zeros.
struct Recurrent {
  static constexpr std::string_view name = "recurrent";
  static constexpr Traits traits{.min_inputs = 8, .max_inputs = 8, .host_only = true};
  static constexpr int64_t extra_rows = 6;

  enum Input {
    sequences,       ///< [T, N, I]
    input_weights,   ///< [D, I, G * H]
    hidden_weights,  ///< [D, H, G * H]
    biases,          ///< [D, 2 * G * H]: those of the input's product, then the hidden state's.
    lengths,         ///< [N], int64
    first_hidden,    ///< [D, N, H]
    first_cell,      ///< [D, N, H]; only an LSTM reads it.
    peepholes        ///< [D, 3 * H]; only an LSTM reads them.
  };

  Cell function = Cell::rnn;
  Direction direction = Direction::forward;
  std::vector<Unary> activations;  ///< Those of one direction, then those of the other.
  std::optional<float> clip;       ///< Bounds what goes into a gate's activation.
  bool resets_product = false;     ///< A GRU resets the hidden state's product, not the state.
  bool couples_gates = false;      ///< An LSTM forgets as much as it takes in.

  static void fields(auto& self, auto&& field) {
    field("function", self.function);
    field("direction", self.direction);
    field("activations", self.activations);
    field("clip", self.clip);
    field("resets_product", self.resets_product);
    field("couples_gates", self.couples_gates);
  }

  int64_t directions() const { return direction == Direction::bidirectional ? 2 : 1; }
  int64_t gates() const { return std::array{1, 3, 4}[static_cast<size_t>(function)]; }
  int64_t activations_per_direction() const { return static_cast<int64_t>(function) + 1; }

  static int64_t macs(Types in, const Type& /*output*/) {
    return in[sequences].shape.part(0, 2).product() *
           (in[input_weights].elements() + in[hidden_weights].elements());
  }

  Type infer(Types in) const;
  void evaluate(Inputs in, View output) const;
};

}  // namespace edgewise
