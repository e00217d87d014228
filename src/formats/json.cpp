#include "formats/json.h"

#include <cmath>
#include <nlohmann/json.hpp>

namespace edgewise {
namespace {

using Json = nlohmann::ordered_json;

struct ToJson {
  template <class Scalar>
  Json operator()(const Scalar& value) const {
    return value;
  }
  Json operator()(double value) const {
    if (std::isnan(value)) return "nan";
    return std::isinf(value) ? Json(number_text(value)) : Json(value);
  }
  Json operator()(const Document::List& items) const {
    Json list = Json::array();
    for (const Document& item : items) list.push_back(std::visit(*this, item.content()));
    return list;
  }
  Json operator()(const Document::Map& entries) const {
    Json map = Json::object();
    for (const auto& [key, value] : entries) map[key] = std::visit(*this, value.content());
    return map;
  }
};

Document convert(const Json& json, int depth) {
  require(depth <= max_document_depth, "it is nested too deeply");
  if (json.is_boolean()) return Document(json.get<bool>());
  const bool too_large = json.is_number_unsigned() && json.get<uint64_t>() > uint64_t{INT64_MAX};
  if (json.is_number_integer() && !too_large) return Document(json.get<int64_t>());
  if (json.is_number()) return Document(json.get<double>());
  if (json.is_string()) return Document(json.get<std::string>());
  if (json.is_array()) {
    Document::List items;
    for (const Json& item : json) items.push_back(convert(item, depth + 1));
    return Document(std::move(items));
  }
  if (!json.is_object()) return {};
  Document map(Document::Map{});
  for (auto entry = json.begin(); entry != json.end(); ++entry) {
    map.add(entry.key(), convert(*entry, depth + 1));
  }
  return map;
}

}  // namespace

std::string to_json(const Document& document, int indent) {
  return std::visit(ToJson{}, document.content())
      .dump(indent, ' ', false, Json::error_handler_t::replace);
}

bool is_utf8(const std::string& text) {
  return std::all_of(text.begin(), text.end(), [](char c) { return (c & 0x80) == 0; }) ||
         from_json(to_json(Document(text))).as<std::string>() == text;
}

Document from_json(std::string_view text) {
  try {
    return convert(Json::parse(text), 0);
  } catch (const Json::exception& error) {
    const std::string_view message = error.what();
    reject(message.substr(message.find(' ') + 1));  // After the library's own error code.
  }
}

}  // namespace edgewise
