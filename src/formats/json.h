#pragma once

#include <iosfwd>

#include "base/document.h"
#include "base/function_ref.h"

namespace edgewise {

/// An `indent` below 0 gives one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Document& document, int indent = -1);

/// Throws Invalid, with the line and column.
Document from_json(std::string_view text);

/// Is offered each item of the list under `key` in the outermost map. Says whether it has taken it.
using ItemTaker = FunctionRef<bool(std::string_view key, const Document& item)>;

/// For a file too large to hold. The result lacks the items that were taken.
Document from_json(std::istream& text, ItemTaker take);

bool is_utf8(const std::string& text);

}  // namespace edgewise
