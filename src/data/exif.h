#pragma once

#include <string_view>

#include "kernels/pixel/picture.h"

namespace edgewise {

/// A JPEG file's EXIF data, or nothing.
std::string_view exif_of_jpeg(std::string_view jpeg);

/// Turns the picture as the orientation tag in `exif` says, if there is one.
Picture upright(Picture stored, std::string_view exif);

}  // namespace edgewise
