#pragma once

#include <map>

#include "base/document.h"

namespace edgewise {

/// Throws Invalid for a document that is too deep or too large once its `shortcuts` are expanded.
void check_yaml_extent(int64_t depth, size_t size, std::string_view shortcuts);

/// The line of each key, by the keys that lead to it. Those that an alias brings have none.
using KeyLines = std::map<std::vector<std::string>, int>;

/// As text, a class called `no` or `010` keeps its name.
enum class Scalars { typed, text };

/// One UTF-8 document, with `<<` merged and keys as text. Throws Invalid, with the line.
Document from_yaml(std::string_view text, KeyLines* lines = nullptr,
                   Scalars scalars = Scalars::typed);

/// Block style, which readers of YAML 1.1 and 1.2 alike take for the same values.
std::string to_yaml(const Document& document);

}  // namespace edgewise
