#pragma once

#include <string_view>

#include "kernels/pixel/picture.h"

namespace edgewise {

/// Reads 1 to 32 bits a pixel, with a palette, bit fields or run lengths. Throws Invalid.
Picture decode_bmp(std::string_view bytes);

}  // namespace edgewise
