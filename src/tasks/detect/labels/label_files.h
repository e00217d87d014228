#pragma once

#include "data/labels.h"

namespace edgewise {

/// Keeps the objects only of images that may be among these.
NamedTruths read_coco_labels(const Path& path, const ImageSet& images, const Description& model,
                             Reporter& reporter);

/// A text file for each image that has objects: in `folder`, or else where Ultralytics or
/// labelImg keep it. `dataset` is the YAML that names their classes.
Truths read_yolo_labels(const ImageSet& images, const std::optional<Path>& folder,
                        const std::optional<Path>& dataset, const Description& model,
                        Reporter& reporter);

/// Null for a field that is missing or null.
const Document* coco_field(const Document& entry, std::string_view key);
/// Also from text, as converters from XML leave it.
double coco_number(const Document& value);

/// One of COCO's `annotations`, with only what `detector` is scored by, and no class yet.
/// Throws Invalid.
LabelledObject coco_object(const Document& annotation, const Detector& detector);

/// A line of one of YOLO's text files: a class below `classes`, and a box with any keypoints, or a
/// polygon. Throws Invalid.
LabelledObject yolo_object(std::string_view line, int64_t classes, const Detector& detector);

}  // namespace edgewise
