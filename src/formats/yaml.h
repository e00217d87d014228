#pragma once

#include "base/document.h"

namespace edgewise {

/// Bounds on a YAML document with its aliases expanded. The depth leaves room to put it into JSON.
inline constexpr int max_yaml_depth = max_document_depth - 4;
inline constexpr size_t max_yaml_size = 100'000;

/// One UTF-8 document, with `<<` merged and keys as text. Throws Invalid, with the line.
Document from_yaml(std::string_view text);

/// Block style, which readers of YAML 1.1 and 1.2 alike take for the same values.
std::string to_yaml(const Document& document);

}  // namespace edgewise
