#pragma once

#include "data/labels.h"

namespace edgewise {

/// A line of one of YOLO's text files: a class below `classes`, and a box with any keypoints, or a
/// polygon. Throws Invalid.
LabelledObject yolo_object(std::string_view line, int64_t classes, const Detector& detector);

}  // namespace edgewise
