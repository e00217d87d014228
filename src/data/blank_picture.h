#pragma once

#include "base/ceilings.h"
#include "kernels/pixel/picture.h"

namespace edgewise {

/// Of the size that a file claims. Throws Invalid, or an Error if it is too large.
inline Picture blank_picture(int64_t width, int64_t height, int64_t channels) {
  require(std::min(width, height) > 0 && std::max(width, height) <= INT32_MAX,
          "it claims a size of ", width, "x", height);
  require_within(Ceiling::pixels, width * height, "the picture has ", width, "x", height,
                 " pixels");
  return {width, height, std::vector<uint8_t>(width * height * channels)};
}

}  // namespace edgewise
