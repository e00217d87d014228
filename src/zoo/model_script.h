#pragma once

#include <array>
#include <map>
#include <span>

#include "base/text.h"
#include "formats/alls.h"

// Each input command of a model script (`.alls`) puts its layer directly after the input, so a
// image meets them in the reverse of their order in the script.

namespace edgewise {

enum class InputStep { normalize, swap_channels, resize, yuv_to_rgb, unpack };

enum class Packing { nv12, yuy2, i420, rgbx };
constexpr auto names(Packing) { return std::array{"nv12", "yuy2", "i420", "rgbx"}; }

/// The conversion that makes three channels of it: `nv12_to_hailo_yuv`.
std::string unpacking_of(Packing packing);

struct InputLayer {
  size_t line = 0;
  std::string name;                     ///< Empty if the script gives it none of its own.
  std::vector<alls::Argument> options;  ///< The further arguments, which have keys.
};

/// What a model script does to an image on its way to one input of the model.
struct ScriptedInput {
  bool swaps_channels = false;
  std::vector<float> mean;  ///< In the model's channel order. Empty if it does not normalize.
  std::vector<float> deviation;
  std::optional<std::array<int32_t, 2>> size;  ///< The height and width that it resizes from.
  std::optional<Packing> packing;
  bool emulates_unpacking = false;  ///< Calibration data is then packed too.
  std::map<InputStep, InputLayer> layers;

  bool has(InputStep step) const { return layers.contains(step); }
};

/// Null for another command. Otherwise the number of the input that it names, which counts from 1,
/// or 0 if it is for every input.
std::optional<int64_t> input_of(const alls::Statement& statement);

/// Passes over all other commands. Throws Invalid, with the line.
ScriptedInput read_scripted_input(std::span<const alls::Statement> script, int64_t input = 1);

}  // namespace edgewise
