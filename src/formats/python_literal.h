#pragma once

#include "base/document.h"

namespace edgewise {

/// What `repr` gives for plain data. Keys become text, and so do numbers and other bare words.
/// Throws Invalid.
Document from_python_literal(std::string_view text);

}  // namespace edgewise
