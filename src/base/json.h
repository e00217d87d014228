#pragma once

#include "base/document.h"

namespace edgewise {

/// The entries that count: a repeated key keeps its first place and its last value.
std::vector<size_t> distinct_entries(const Document::Map& map);

/// An `indent` below 0 gives one line. Bytes that are not UTF-8 become U+FFFD.
std::string to_json(const Document& document, int indent = -1);

/// For a bundle's own files on a board, which has no JSON library. People's files go through
/// formats/json.h. Throws Invalid.
Document from_own_json(std::string_view text);

}  // namespace edgewise
