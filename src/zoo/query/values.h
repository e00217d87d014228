#pragma once

#include <compare>

#include "base/document.h"

// JMESPath's view of a document.

namespace edgewise::query {

enum class Type { null, boolean, number, string, array, object };
constexpr auto names(Type) {
  return std::array{"null", "boolean", "number", "string", "array", "object"};
}

Type type_of(const Document& value);

/// All but null, false and what is empty. Zero is true.
bool is_true(const Document& value);

/// 1 equals 1.0, and the order of keys does not count.
bool equal(const Document& a, const Document& b);

/// Unordered unless both are numbers or both are strings.
std::partial_ordering compare(const Document& a, const Document& b);

/// Replaces the value if the key is there.
void set(Document::Map& map, const std::string& key, Document value);

Document::List values_of(const Document::Map& map);

/// The code points of UTF-8 text.
std::vector<std::string_view> characters(std::string_view text);

}  // namespace edgewise::query
