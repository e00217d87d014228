#include "zoo/query/values.h"

#include <algorithm>

namespace edgewise::query {

Type type_of(const Document& value) {
  if (value.is<bool>()) return Type::boolean;
  if (value.is<int64_t>() || value.is<double>()) return Type::number;
  if (value.is<std::string>()) return Type::string;
  if (value.is<Document::List>()) return Type::array;
  return value.is<Document::Map>() ? Type::object : Type::null;
}

bool is_true(const Document& value) {
  if (value.is<bool>()) return value.as<bool>();
  if (value.is<std::string>()) return !value.as<std::string>().empty();
  if (value.is<Document::List>()) return !value.as<Document::List>().empty();
  if (value.is<Document::Map>()) return !value.as<Document::Map>().empty();
  return !value.is<std::nullptr_t>();
}

bool equal(const Document& a, const Document& b) {
  if (type_of(a) != type_of(b)) return false;
  if (a.is<Document::List>()) {
    const auto& left = a.as<Document::List>();
    const auto& right = b.as<Document::List>();
    return std::equal(left.begin(), left.end(), right.begin(), right.end(), query::equal);
  }
  if (a.is<Document::Map>()) {
    const auto& entries = a.as<Document::Map>();
    return entries.size() == b.as<Document::Map>().size() &&
           std::ranges::all_of(entries, [&](const auto& entry) {
             const Document* other = b.find(entry.first);
             return other != nullptr && equal(entry.second, *other);
           });
  }
  if (a.is<bool>()) return a.as<bool>() == b.as<bool>();
  return a.is<std::nullptr_t>() || std::is_eq(compare(a, b));
}

std::partial_ordering compare(const Document& a, const Document& b) {
  if (a.is<int64_t>() && b.is<int64_t>()) return a.as<int64_t>() <=> b.as<int64_t>();
  if (type_of(a) == Type::number && type_of(b) == Type::number) return a.number() <=> b.number();
  if (a.is<std::string>() && b.is<std::string>()) {
    return a.as<std::string>() <=> b.as<std::string>();
  }
  return std::partial_ordering::unordered;
}

void set(Document::Map& map, const std::string& key, Document value) {
  for (auto& entry : map) {
    if (entry.first != key) continue;
    entry.second = std::move(value);
    return;
  }
  map.emplace_back(key, std::move(value));
}

Document::List values_of(const Document::Map& map) {
  return mapped(map, [&](const auto& entry) { return entry.second; });
}

std::vector<std::string_view> characters(std::string_view text) {
  std::vector<std::string_view> all;
  while (!text.empty()) {
    size_t size = 1;
    while (size < text.size() && (text[size] & 0xc0) == 0x80) ++size;
    all.push_back(text.substr(0, size));
    text.remove_prefix(size);
  }
  return all;
}

}  // namespace edgewise::query
