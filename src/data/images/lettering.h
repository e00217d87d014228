#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace edgewise::images {

/// Rows of how much ink covers each pixel.
struct Lettering {
  int width = 0;
  int height = 0;
  std::vector<uint8_t> ink = std::vector<uint8_t>(static_cast<size_t>(width) * height);
};

/// One line of UTF-8 in this machine's fonts, `size` pixels to the em. Null if they lack a letter.
std::optional<Lettering> lettered(std::string_view text, int size);

}  // namespace edgewise::images
