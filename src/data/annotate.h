#pragma once

#include "ir/model.h"

namespace edgewise {

/// With boxes, masks and keypoints drawn in, or the classes listed in the top left corner.
Picture annotated(Picture picture, const Findings& findings, const Description& description);

/// With no side longer than that.
Picture shrunk(Picture picture, int64_t longest_side);

}  // namespace edgewise
