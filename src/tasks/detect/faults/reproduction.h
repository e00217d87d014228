#pragma once

#include <functional>

#include "tasks/detect/faults/decoder_faults.h"

namespace edgewise {

/// What of two detections must agree. Scores always must.
struct Resemblance {
  bool classes = true;
  bool sizes = true;
};

/// Whether they are the same but for a board's rounding.
bool resembles(const Detection& a, const Detection& b, Resemblance in);

/// All candidates that could be among the picture's given detections, in the input's pixels.
std::vector<Detection> candidates_of(HeadValues values, const DecodedPicture& picture);
/// The same in the picture's pixels.
std::vector<Detection> placed(std::vector<Detection> candidates, const Placement& placement);

/// What a decoder would find in a picture before suppression.
using Simulation = std::function<std::vector<Detection>(const DecodedPicture&)>;

/// The share of the given detections that it has too.
double share_reproduced(std::span<const DecodedPicture> pictures, const Simulation& simulate,
                        Resemblance in);

}  // namespace edgewise
