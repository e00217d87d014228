#pragma once

#include <optional>
#include <string_view>

#include "base/diagnostic.h"
#include "data/image_file.h"

// Each decoder gives an upright image. It throws Invalid for a damaged file, and an Error for a
// sound one that it cannot use.

namespace edgewise::images {

Image decode_bmp(std::string_view bytes);
Image decode_jpeg(std::string_view bytes);
Image decode_png(std::string_view bytes, Depth depth);
Image decode_pnm(std::string_view bytes, Depth depth);
Image decode_tiff(std::string_view bytes, Depth depth);
Image decode_webp(std::string_view bytes);

/// The size that a file claims, once it is known to be within the limit.
ImageSize checked_size(int64_t width, int64_t height);
Image blank_image(ImageSize size);

/// For a `kind` of image, such as "a GIF image", that is not read.
[[noreturn]] void refuse(std::string_view kind);

/// Values of up to 16 bits.
struct DeepImage {
  ImageSize size;
  int channels = 1;  ///< Grey or RGB, and perhaps then alpha.
  std::vector<uint16_t> values = std::vector<uint16_t>(size.width * size.height * channels);

  /// `white` is what the file states, short of 65535. It is passed over if values exceed it.
  Image narrowed(std::optional<int> white, Depth depth) const;
};

/// The orientation tag in EXIF data, or 1.
int orientation_in(std::string_view exif);
Image upright(Image stored, int orientation);

}  // namespace edgewise::images
