#pragma once

#include <functional>

#include "tasks/detect/faults/decoder_faults.h"

namespace edgewise {

/// What of two detections must agree. Scores always must.
struct Resemblance {
  bool classes = true;
  bool sizes = true;
};

/// All candidates that could be among the image's given detections, in the input's pixels.
std::vector<Detection> candidates_of(HeadValues values, const DecodedImage& image);
/// The same in the image's pixels.
std::vector<Detection> placed(std::vector<Detection> candidates, const Placement& placement);

/// What a decoder would find in an image before suppression.
using Simulation = std::function<std::vector<Detection>(const DecodedImage&)>;

/// The share of the given detections that it has too.
double share_reproduced(std::span<const DecodedImage> images, const Simulation& simulate,
                        Resemblance in);

}  // namespace edgewise
