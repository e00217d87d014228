#pragma once

#include "decode/mask.h"

namespace edgewise {

/// The `counts` of COCO's compressed run lengths.
std::string to_coco_text(const Mask& mask);
/// Throws Invalid.
Mask from_coco_text(std::string_view counts, ImageSize size);

}  // namespace edgewise
