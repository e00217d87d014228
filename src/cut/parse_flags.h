#pragma once

#include "base/files.h"
#include "cut/named_cut.h"

namespace edgewise {

/// The flags that steer parsing, as typed.
struct ParseFlags {
  std::vector<std::string> tensor_shapes;  ///< Each `NAME=[1,3,H,W]`.
  std::vector<std::string> fixed_inputs;   ///< Each `NAME=VALUE`.
  std::vector<std::string> states;         ///< Each `OUTPUT=INPUT`.
  std::optional<Path> weights;
  CutNames names;
  bool cut = true;
  bool keep_outputs = false;
  std::optional<ViewForm> views;
  std::vector<std::string> tasks;
  std::optional<std::string> decoder;  ///< One of a task's `families`.
  std::vector<std::string> anchors;
  std::vector<std::string> strides;
  std::vector<std::string> roles;
  std::optional<Path> zoo;

  // These throw an Error for a flag that cannot be read.
  /// For each size of the model, smallest first. There is at least one.
  std::vector<InputShapes> input_shapes() const;
  /// For the largest.
  GivenInputs given_inputs() const;
  /// For each input that is a state, its output.
  std::map<std::string, std::string> state_outputs() const;

  /// Throws an Error if flags contradict each other.
  void check() const;
};

}  // namespace edgewise
