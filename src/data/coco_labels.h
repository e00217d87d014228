#pragma once

#include "data/labels.h"

namespace edgewise {

/// What is kept of an object besides its box.
struct ObjectParts {
  bool masks = false;
  bool angle = false;
  std::optional<int32_t> keypoints = {};
};

/// Gives the model's classes for a file's categories. It is told what to call those.
using CategoryMatcher = FunctionRef<ClassMatch(std::span<const Category>, std::string_view what)>;

/// Keeps the objects only of images that may be among these.
NamedTruths read_coco_labels(const Path& path, const ImageSet& images, const ObjectParts& parts,
                             CategoryMatcher match);

/// Null for a field that is missing or null.
const Document* coco_field(const Document& entry, std::string_view key);
/// Also from text, as converters from XML leave it.
double coco_number(const Document& value);
/// One of COCO's `annotations`, with no class yet. Throws Invalid.
LabelledObject coco_object(const Document& annotation, const ObjectParts& parts);

}  // namespace edgewise
