#pragma once

#include "base/document.h"

namespace edgewise {

/// `config` with each `${a.b}` replaced by the value at that path. A reference that is a whole
/// string keeps the value's type. Throws Invalid for one that leads nowhere or in a circle.
Document resolve_references(const Document& config);

}  // namespace edgewise
