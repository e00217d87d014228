#pragma once

#include "base/files.h"
#include "kernels/pixel/image.h"

namespace edgewise {

/// What becomes of values of more than 8 bits. A file without any has no `high_byte` or `low_byte`,
/// and gives an empty image. With `indices`, a PNG gives its places in its palette, as grey.
enum class Depth { scaled, high_byte, low_byte, indices };

/// Reads any of `image_formats`, told apart by content, and turns it upright as its EXIF data
/// says. Transparency is ignored.
Image read_image(const Path& path, Depth depth = Depth::scaled);

std::string to_png(const Image& image);
/// Of uint8 [H,W]: in grey, or as places in a palette of 256 RGB colours.
std::string to_png(const Tensor& levels, std::string_view palette = {});
std::string to_jpeg(const Image& image);

}  // namespace edgewise
