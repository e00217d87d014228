#pragma once

#include <map>

#include "data/label_pairing.h"
#include "data/labels.h"

// The forms in which people keep labels. Each reader throws an Error with the place and the cause.

namespace edgewise {

/// By the path that a file gives for each picture.
using NamedTruths = std::map<std::string, Truth>;
/// One for each picture, or null for a picture with no label.
using Truths = std::vector<std::optional<Truth>>;

/// Lines of `file class`. The class is the last word, so a file name may hold blanks.
NamedTruths read_class_labels(const Path& path, const Description& model);
/// Whether a list of pictures is such a file too.
bool has_class_numbers(const Path& list);

/// From each picture's folder, or nothing: by name, by number, or else in order of name.
Truths read_class_folders(std::span<const std::string> folders, const Description& model,
                          Reporter& reporter);

/// Keeps the objects only of pictures that may be among these.
NamedTruths read_coco_labels(const Path& path, const PictureSet& pictures, const Description& model,
                             Reporter& reporter);

/// A text file for each picture that has objects: in `folder`, or else where Ultralytics or
/// labelImg keep it. `dataset` is the YAML that names their classes.
Truths read_yolo_labels(const PictureSet& pictures, const std::optional<Path>& folder,
                        const std::optional<Path>& dataset, const Description& model,
                        Reporter& reporter);

}  // namespace edgewise
