#pragma once

#include <string_view>
#include <vector>

namespace edgewise {

/// What a model script (`.alls`) does to an RGB picture on its way to the model.
struct ScriptedInput {
  bool swaps_channels = false;
  std::vector<float> mean;  ///< In the model's channel order. Empty if it does not normalize.
  std::vector<float> deviation;
};

/// Passes over all other commands. Throws Invalid, with the line.
ScriptedInput read_scripted_input(std::string_view script);

}  // namespace edgewise
