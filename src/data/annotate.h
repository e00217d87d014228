#pragma once

#include "ir/model.h"

namespace edgewise {

/// With boxes, masks and keypoints drawn in, or the classes listed in the top left corner.
Picture annotated(Picture picture, const Findings& findings, const Description& description);

}  // namespace edgewise
