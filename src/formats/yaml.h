#pragma once

#include <map>

#include "base/document.h"

namespace edgewise {

/// Bounds on a YAML document with its aliases expanded. The depth leaves room to put it into JSON.
inline constexpr int max_yaml_depth = max_document_depth - 4;
inline constexpr size_t max_yaml_size = 100'000;

/// The line of each key, by the keys that lead to it. Those that an alias brings have none.
using KeyLines = std::map<std::vector<std::string>, int>;

/// One UTF-8 document, with `<<` merged and keys as text. Throws Invalid, with the line.
Document from_yaml(std::string_view text, KeyLines* lines = nullptr);

/// Block style, which readers of YAML 1.1 and 1.2 alike take for the same values.
std::string to_yaml(const Document& document);

}  // namespace edgewise
