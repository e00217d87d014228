#pragma once

#include "tasks/detect/faults/reproduction.h"

namespace edgewise {

/// A fault, and a decoder that has it.
struct Suspect {
  Cause cause;
  Simulation simulate;
  Resemblance in = {};
};

/// The decoder without a fault.
std::vector<Detection> decoded_rightly(const DecodedImage& image);

/// All but wrong class counts, the simplest first.
std::vector<Suspect> usual_suspects(const DecodedImage& example);
/// One for each order of the heads' values.
std::vector<Suspect> class_count_suspects(const DecodedImage& example, int32_t believed);

}  // namespace edgewise
