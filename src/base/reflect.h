#pragma once

#include <optional>
#include <string>
#include <utility>

#include "base/document.h"

// Converts between Documents and plain structs. A struct takes part by listing its members once:
//
//   static void fields(auto& self, auto&& field) { field("axis", self.axis); }
//
// Fields go by name, and one that a file lacks keeps its default. So a new field whose default is
// the old behaviour needs no migration. A type that needs more has `document()` and
// `from(document)` instead.

namespace edgewise {

namespace reflect {

struct IgnoreField {
  template <class T>
  void operator()(std::string_view /*name*/, const T& /*member*/) const {}
};

template <class T>
concept Record = requires(T& record) {
  T::fields(record, IgnoreField{});
};

template <class T>
concept Optional = std::is_same_v<T, std::optional<typename T::value_type>>;

}  // namespace reflect

template <class T>
Document to_document(const T& value) {
  if constexpr (std::is_same_v<T, Document>) {
    return value;
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, double>) {
    return Document(value);
  } else if constexpr (std::is_same_v<T, float>) {
    return Document::from_float(value);
  } else if constexpr (std::is_integral_v<T>) {
    return Document(static_cast<int64_t>(value));
  } else if constexpr (NamedEnum<T> || std::is_convertible_v<T, std::string_view>) {
    return Document(text_of(value));
  } else if constexpr (requires { value.native(); }) {
    return Document(value.string());
  } else if constexpr (requires { value.document(); }) {
    return value.document();
  } else if constexpr (reflect::Optional<T>) {
    return value ? to_document(*value) : Document();
  } else if constexpr (reflect::Record<T>) {
    Document map(Document::Map{});
    T::fields(value, [&](std::string_view name, const auto& member) {
      map.add(name, to_document(member));
    });
    return map;
  } else {
    Document::List list;
    for (const auto& item : value) list.push_back(to_document(item));
    return Document(std::move(list));
  }
}

template <class T>
void put(Document& map, std::string_view name, const T& value) {
  map.add(name, to_document(value));
}

template <class T>
T from_document(const Document& document);

/// The entry `name` of a map. An error names the field.
template <class T>
T read_field(const Document& map, std::string_view name) {
  const Document& entry = map.at(name);
  try {
    return from_document<T>(entry);
  } catch (const Invalid& cause) {
    reject("in `", name, "`, ", cause.what());
  }
}

namespace reflect {

template <Record T>
T read_record(const Document& document) {
  T record{};
  for (const auto& entry : document.as<Document::Map>()) {
    bool known = false;
    T::fields(record, [&]<class Member>(std::string_view name, Member& member) {
      if (name != entry.first) return;
      member = read_field<Member>(document, name);
      known = true;
    });
    require(known, "the field `", entry.first, "` is unknown");
  }
  return record;
}

template <class T>
T read_list(const Document::List& items) {
  using Item = typename T::value_type;
  T list{};
  if constexpr (requires { list.push_back(Item{}); }) {
    for (const Document& item : items) list.push_back(from_document<Item>(item));
  } else {
    require(items.size() == list.size(), "a list has the wrong length");
    for (size_t i = 0; i < list.size(); ++i) list[i] = from_document<Item>(items[i]);
  }
  return list;
}

}  // namespace reflect

/// Throws Invalid if the document does not have T's form.
template <class T>
T from_document(const Document& document) {
  if constexpr (std::is_same_v<T, Document>) {
    return document;
  } else if constexpr (std::is_same_v<T, bool> || std::is_same_v<T, std::string>) {
    return document.as<T>();
  } else if constexpr (std::is_floating_point_v<T>) {
    return static_cast<T>(document.number());
  } else if constexpr (std::is_integral_v<T>) {
    require(std::in_range<T>(document.as<int64_t>()), "a number is out of range");
    return static_cast<T>(document.as<int64_t>());
  } else if constexpr (NamedEnum<T>) {
    const auto value = enum_named<T>(document.as<std::string>());
    if (!value) reject("`", document.as<std::string>(), "` is not a known choice");
    return *value;
  } else if constexpr (reflect::Optional<T>) {
    if (document.is<std::nullptr_t>()) return std::nullopt;
    return from_document<typename T::value_type>(document);
  } else if constexpr (requires { T::from(document); }) {
    return T::from(document);
  } else if constexpr (reflect::Record<T>) {
    return reflect::read_record<T>(document);
  } else {
    return reflect::read_list<T>(document.as<Document::List>());
  }
}

}  // namespace edgewise
