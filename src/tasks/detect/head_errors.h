#pragma once

#include "decode/detector.h"
#include "quantize/difference.h"

// How far a detector's heads are from the float ones, in the terms that decide average precision.

namespace edgewise {

/// What is judged apart: "scores", "boxes", and what else its candidates have.
std::vector<std::string> head_parts(const Detector& detector);

/// Adds to each part's difference. The heads are channels-last, and of one batch item.
void compare_heads(const Detector& detector, std::span<const Tensor> found,
                   std::span<const Tensor> expected, std::span<Difference> parts);

}  // namespace edgewise
