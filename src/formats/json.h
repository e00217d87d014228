#pragma once

#include "base/document.h"

namespace edgewise {

/// An `indent` below 0 gives one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Document& document, int indent = -1);

/// Throws Invalid, with the line and column.
Document from_json(std::string_view text);

bool is_utf8(const std::string& text);

}  // namespace edgewise
