#pragma once

#include "data/labels.h"

namespace edgewise {

/// A text file for each image that has objects: in `folder`, or else where Ultralytics or
/// labelImg keep it. `dataset` is the YAML that names their classes.
Truths read_yolo_labels(const ImageSet& images, const std::optional<Path>& folder,
                        const std::optional<Path>& dataset, const Description& model,
                        Reporter& reporter);

/// A line of one of YOLO's text files: a class below `classes`, and a box with any keypoints, or a
/// polygon. Throws Invalid.
LabelledObject yolo_object(std::string_view line, int64_t classes, const Detector& detector);

}  // namespace edgewise
