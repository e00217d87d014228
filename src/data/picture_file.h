#pragma once

#include "base/files.h"
#include "kernels/pixel/picture.h"

namespace edgewise {

/// Reads any of `picture_formats`, told apart by content, and turns it upright as its EXIF data
/// says. Transparency is ignored.
Picture read_picture(const Path& path);

std::string to_png(const Picture& picture);
std::string to_jpeg(const Picture& picture);

}  // namespace edgewise
