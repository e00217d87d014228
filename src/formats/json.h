#pragma once

#include <iosfwd>

#include "base/function_ref.h"
#include "base/json.h"

namespace edgewise {

/// Throws Invalid, with the line and column.
Document from_json(std::string_view text);

/// Is offered each item of the list under `key` in the outermost map. Says whether it has taken it.
using ItemTaker = FunctionRef<bool(std::string_view key, const Document& item)>;

/// For a file too large to hold. The result lacks the items that were taken.
Document from_json(std::istream& text, ItemTaker take);

bool is_utf8(const std::string& text);

}  // namespace edgewise
