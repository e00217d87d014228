#include "data/images/decoders.h"

#include "base/ceilings.h"
#include "data/file_types.h"

namespace edgewise::images {

ImageSize checked_size(int64_t width, int64_t height) {
  require(std::min(width, height) > 0 && std::max(width, height) <= INT32_MAX,
          "it claims a size of ", width, "x", height);
  require_within(Ceiling::pixels, width * height, "the image has ", width, "x", height, " pixels");
  return {width, height};
}

Image blank_image(ImageSize size) {
  return {size.width, size.height, std::vector<uint8_t>(3 * size.width * size.height)};
}

void refuse(std::string_view kind) {
  throw Error("wrong-file-kind"_code, cat("it is ", kind, ", which Edgewise does not read"),
              cat("give an ordinary ", image_formats, " image"));
}

Image DeepImage::narrowed(std::optional<int> white, Depth depth) const {
  const auto for_each_value = [&](auto&& visit) {
    const int step = channels < 3 ? 0 : 1;
    for (size_t at = 0; at < values.size(); at += channels) {
      for (int c = 0; c < 3; ++c) visit(values[at + c * step]);
    }
  };
  int brightest = 0;
  bool is_widened = true;  // From 8 bits, so it is dark only if that image was.
  for_each_value([&](int value) {
    brightest = std::max(brightest, value);
    is_widened &= value % 257 == 0;
  });
  // One image cannot tell 14 bits in the dark from 10 in the light, and a set must be read alike.
  if (depth == Depth::scaled && !white && !is_widened && brightest < 1 << 14) {
    throw Error("input-mismatch"_code,
                cat("its 16-bit values reach only ", brightest,
                    " of 65535, and the file does not say which value is white"),
                "scale it to 8 or 16 bits as training did, or give the input as a .npy array");
  }
  const int scale = depth == Depth::scaled && white >= brightest ? *white : 0;
  const int shift = depth == Depth::low_byte ? 0 : 8;
  std::vector<uint8_t> levels(brightest + 1);
  for (int value = 0; value <= brightest; ++value) {
    levels[value] =
        static_cast<uint8_t>(scale > 0 ? (255 * value + scale / 2) / scale : value >> shift);
  }
  Image image = blank_image(size);
  for_each_value([&, at = image.rgb.data()](int value) mutable { *at++ = levels[value]; });
  return image;
}

}  // namespace edgewise::images
