// A line of text that would be squeezed beyond reading is read in overlapping windows.
#pragma once

#include "runtime/session.h"

namespace edgewise {

bool is_long_line(ImageSize image, const Description& model);
Findings read_long_line(const Frame& frame, Session& session);

}  // namespace edgewise
