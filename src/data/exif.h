#pragma once

#include <string_view>

#include "kernels/pixel/picture.h"

namespace edgewise {

/// The orientation tag of a JPEG file, 1 to 8. It is 1, upright, if there is none.
int exif_orientation(std::string_view jpeg);

Picture upright(Picture stored, int orientation);

}  // namespace edgewise
