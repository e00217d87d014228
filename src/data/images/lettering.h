#pragma once

#include "decode/painter.h"

namespace edgewise::images {

/// One line of UTF-8 in this machine's fonts, `size` pixels to the em. Null if they lack a letter.
std::optional<Lettering> lettered(std::string_view text, int size);

}  // namespace edgewise::images
