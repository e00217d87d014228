#pragma once

#include "decode/findings.h"
#include "kernels/pixel/frame.h"

namespace edgewise {

/// The pixels of a box, to the nearest whole ones.
Image crop_of(const Frame& frame, const Box& box);

/// What a model with that input is shown of a detection: a polygon, a rotated box or a plate's four
/// corners set upright, a face aligned by its five landmarks, or else the box.
Image crop_of(const Frame& frame, const Detection& found, const Port& input, bool reads_text);

}  // namespace edgewise
