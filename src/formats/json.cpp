// nlohmann's trees allocate while they are destroyed, which aborts once memory has run out. So only
// its events are used.

#include "formats/json.h"

#include <nlohmann/json.hpp>

#include "base/supervisor.h"

namespace edgewise {
namespace {

using Json = nlohmann::json;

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
      for (const size_t entry : entries) distinct.push_back(std::move(map[entry]));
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

bool is_utf8(const std::string& text) {
  return std::ranges::all_of(text, [](char c) { return (c & 0x80) == 0; }) ||
         from_json(to_json(Document(text))).as<std::string>() == text;
}

Document from_json(std::string_view text) { return JsonReader::read(text, {}); }

Document from_json(std::istream& text, ItemTaker take) { return JsonReader::read(text, take); }

}  // namespace edgewise
