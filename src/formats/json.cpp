// nlohmann's trees allocate while they are destroyed, which aborts once memory has run out. So only
// its events and its spelling of scalars are used.

#include "formats/json.h"

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_map>

#include "base/supervisor.h"

namespace edgewise {
namespace {

using Json = nlohmann::json;

/// The entries that count: a repeated key keeps its first place and its last value.
template <class Map>
auto distinct_entries(Map& map) {
  std::vector<decltype(map.data())> entries;
  std::unordered_map<std::string_view, size_t> places(map.size());
  for (auto& entry : map) {
    const auto [place, is_new] = places.try_emplace(entry.first, entries.size());
    (is_new ? entries.emplace_back() : entries[place->second]) = &entry;
  }
  return entries;
}

struct JsonWriter {
  int indent = -1;
  int depth = 0;
  std::string text = {};

  void operator()(const auto& scalar) {
    text += Json(scalar).dump(-1, ' ', false, Json::error_handler_t::replace);
  }
  void operator()(int64_t value) { text += std::to_string(value); }
  void operator()(double value) {
    if (std::isfinite(value)) {
      text += Json(value).dump();
    } else {
      (*this)(std::isnan(value) ? "nan" : number_text(value));
    }
  }
  void operator()(const Document::List& list) {
    enclose("[]", list, [&](const Document& item) { std::visit(*this, item.content()); });
  }
  void operator()(const Document::Map& map) {
    enclose("{}", distinct_entries(map), [&](const auto* entry) {
      (*this)(entry->first);
      text += indent < 0 ? ":" : ": ";
      std::visit(*this, entry->second.content());
    });
  }

  void enclose(std::string_view brackets, const auto& items, const auto& write) {
    const auto break_line = [&] {
      if (indent >= 0) text.append("\n").append(static_cast<size_t>(indent) * depth, ' ');
    };
    text += brackets[0];
    ++depth;
    for (std::string_view comma; const auto& item : items) {
      text += std::exchange(comma, ",");
      break_line();
      write(item);
    }
    --depth;
    if (!items.empty()) break_line();
    text += brackets[1];
  }
};

/// Builds from the parser's events.
class JsonReader {
 public:
  template <class Input>
  static Document read(Input& input, ItemTaker take) {
    JsonReader reader;
    reader.take_ = take;
    Json::sax_parse(input, &reader);
    return std::move(reader.root_);
  }

  bool null() { return deliver(nullptr); }
  bool boolean(bool value) { return deliver(value); }
  bool number_integer(int64_t value) { return deliver(value); }
  bool number_unsigned(uint64_t value) {
    return std::in_range<int64_t>(value) ? deliver(static_cast<int64_t>(value))
                                         : deliver(static_cast<double>(value));
  }
  bool number_float(double value, const std::string& /*spelling*/) { return deliver(value); }
  bool string(const std::string& value) { return deliver(value); }
  static bool binary(const Json::binary_t& /*bytes*/) { return false; }  // JSON has none.

  bool start_array(size_t /*size*/) { return open(Document::List()); }
  bool start_object(size_t /*size*/) { return open(Document::Map()); }
  bool key(const std::string& name) {
    std::get<Document::Map>(open_.back()).emplace_back(name, Document());
    return true;
  }
  bool end_array() { return close(); }
  bool end_object() {
    auto& map = std::get<Document::Map>(open_.back());
    if (const auto entries = distinct_entries(map); entries.size() < map.size()) {
      Document::Map distinct;
      for (auto* entry : entries) distinct.push_back(std::move(*entry));
      map = std::move(distinct);
    }
    return close();
  }

  static bool parse_error(size_t /*at*/, const std::string& /*token*/,
                          const Json::exception& error) {
    const std::string_view message = error.what();
    reject(message.substr(message.find(' ') + 1));  // After the library's own error code.
  }

 private:
  bool open(Document::Content empty) {
    require(std::ssize(open_) <= max_document_depth, "it is nested too deeply");
    open_.push_back(std::move(empty));
    return true;
  }

  bool close() {
    Document::Content done = std::move(open_.back());
    open_.pop_back();
    return deliver(std::move(done));
  }

  bool deliver(Document::Content content) {
    Document value(std::move(content));
    if (open_.empty()) {
      root_ = std::move(value);
    } else if (auto* map = std::get_if<Document::Map>(&open_.back())) {
      map->back().second = std::move(value);
    } else if (!is_taken(value)) {
      std::get<Document::List>(open_.back()).push_back(std::move(value));
    }
    return true;
  }

  bool is_taken(const Document& item) const {
    if (!take_ || open_.size() != 2) return false;
    stop_if_cancelled();
    const auto* top = std::get_if<Document::Map>(open_.data());
    return top != nullptr && take_(top->back().first, item);
  }

  ItemTaker take_;
  std::vector<Document::Content> open_;
  Document root_;
};

}  // namespace

std::string to_json(const Document& document, int indent) {
  JsonWriter writer{indent};
  std::visit(writer, document.content());
  return std::move(writer.text);
}

bool is_utf8(const std::string& text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; }) ||
         from_json(to_json(Document(text))).as<std::string>() == text;
}

Document from_json(std::string_view text) { return JsonReader::read(text, {}); }

Document from_json(std::istream& text, ItemTaker take) { return JsonReader::read(text, take); }

}  // namespace edgewise
