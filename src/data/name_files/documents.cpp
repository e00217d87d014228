#include "data/class_matching.h"
#include "data/name_files/name_files.h"

namespace edgewise::name_files {
namespace {

std::optional<int64_t> number_in(const Document& value) {
  if (value.is<int64_t>()) return value.as<int64_t>();
  return value.is<std::string>() ? parse_integer(value.as<std::string>()) : std::nullopt;
}

/// Keras pairs each name with its synset, and annotation tools give each a map.
std::string name_in(const Document& value) {
  if (value.is<Document::Map>()) return name_in(value.at("name"));
  if (value.is<Document::List>() && value.as<Document::List>().size() == 2) {
    return name_in(value.as<Document::List>().back());
  }
  if (value.is<int64_t>()) return cat(value.as<int64_t>());
  require(value.is<std::string>(), "a name is missing, or is not text");
  return value.as<std::string>();
}

Names in_list(const Document::List& items) {
  Names names;
  for (const Document& item : items) {
    const Document* id = item.is<Document::Map>() ? item.find("id") : nullptr;
    const std::optional<int64_t> number = id != nullptr ? number_in(*id) : std::nullopt;
    names.push_back({number.value_or(std::ssize(names)), name_in(item), is_parent_category(item)});
  }
  return names;
}

Names in_map(const Document::Map& entries) {
  Names by_key;
  Names by_value;
  for (const auto& [key, value] : entries) {
    if (const auto number = parse_integer(key)) by_key.push_back({*number, name_in(value)});
    // Other numbers would be a config's settings.
    if (const auto number = number_in(value); number >= 0 && number <= std::ssize(entries)) {
      by_value.push_back({*number, key});
    }
  }
  if (by_value.size() == entries.size() && by_key.size() < entries.size()) return by_value;
  require(by_key.size() == entries.size(), "it has no `names`, `id2label` or `categories`");
  return by_key;
}

}  // namespace

Names in_document(const Document& document) {
  if (document.is<Document::List>()) return in_list(document.as<Document::List>());
  require(document.is<Document::Map>(), "it is neither a list nor a map");
  for (const char* key :
       {"names", "id2label", "label2id", "categories", "class_names", "classes", "labels"}) {
    const Document* names = document.find(key);
    if (names != nullptr && (names->is<Document::List>() || names->is<Document::Map>())) {
      return in_document(*names);
    }
  }
  return in_map(document.as<Document::Map>());
}

}  // namespace edgewise::name_files
