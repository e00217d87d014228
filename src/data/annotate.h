#pragma once

#include "decode/results.h"

namespace edgewise {

struct Annotation {
  std::string caption;
  int32_t class_index = 0;  ///< Chooses the colour.
  std::optional<Box> box;   ///< Without one, captions are listed in the top left corner.
};

/// Earlier annotations end up on top.
void annotate(Picture& picture, std::span<const Annotation> annotations);

}  // namespace edgewise
