#pragma once

#include <map>

#include "data/labels.h"

// The forms in which people keep labels. Each reader throws an Error with the place and the cause.

namespace edgewise {

/// By a picture's path from the folder of pictures, or by its file name.
using Truths = std::map<std::string, Truth>;

/// Lines of `file index`. The index is the last word, so a file name may hold blanks.
Truths read_class_labels(const Path& path, int32_t classes);

/// Each picture's class is its first folder: by name, by number, or else in order of name.
Truths read_class_folders(std::span<const Path> pictures, const Description& model,
                          Reporter& reporter);

/// Categories become the model's classes by name where the model has all their names, and otherwise
/// in the order of their ids.
Truths read_coco_labels(const Path& path, const Description& model, Reporter& reporter);

/// A text file in `folder` for each picture that has objects.
Truths read_yolo_labels(const Path& folder, std::span<const Path> pictures,
                        const Detector& detector, Reporter& reporter);

}  // namespace edgewise
