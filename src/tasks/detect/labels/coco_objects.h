#pragma once

#include "base/document.h"
#include "data/labels.h"

namespace edgewise {

/// Null for a field that is missing or null.
const Document* coco_field(const Document& entry, std::string_view key);
/// Also from text, as converters from XML leave it.
double coco_number(const Document& value);

/// One of COCO's `annotations`, with only what `detector` is scored by, and no class yet.
/// Throws Invalid.
LabelledObject coco_object(const Document& annotation, const Detector& detector);

}  // namespace edgewise
