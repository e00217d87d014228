#pragma once

#include "base/files.h"
#include "kernels/pixel/image.h"

namespace edgewise {

/// Reads any of `image_formats`, told apart by content, and turns it upright as its EXIF data
/// says. Transparency is ignored.
Image read_image(const Path& path);

std::string to_png(const Image& image);
std::string to_jpeg(const Image& image);

}  // namespace edgewise
