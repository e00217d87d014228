#include "formats/python_literal.h"

#include <charconv>

#include "formats/json.h"

namespace edgewise {
namespace {

class LiteralReader {
 public:
  explicit LiteralReader(std::string_view text) : rest_(text) {}

  Document value(int depth) {
    require(depth < max_document_depth, "it is nested too deeply");
    const char first = peek();
    if (first == '\'' || first == '"') return Document(quoted());
    if (first == '{') {
      Document map(Document::Map{});
      items('}', [&] {
        const std::string key = value(depth + 1).as<std::string>();
        require(take(':'), "a key has no value");
        map.add(key, value(depth + 1));
      });
      return map;
    }
    if (first == '[' || first == '(') {
      Document::List list;
      items(first == '[' ? ']' : ')', [&] { list.push_back(value(depth + 1)); });
      return Document(std::move(list));
    }
    const std::string_view word = rest_.substr(0, rest_.find_first_of(",:}])"));
    require(!word.empty(), "a value is missing");
    rest_.remove_prefix(word.size());
    return Document(std::string(trim(word)));
  }

 private:
  char peek() {
    rest_ = trim(rest_);
    require(!rest_.empty(), "it is cut off");
    return rest_[0];
  }

  bool take(char wanted) {
    if (peek() != wanted) return false;
    rest_.remove_prefix(1);
    return true;
  }

  char next() {
    require(!rest_.empty(), "a string does not end");
    const char first = rest_[0];
    rest_.remove_prefix(1);
    return first;
  }

  template <class Read>
  void items(char close, Read read) {
    next();
    while (!take(close)) {
      read();
      require(take(',') || peek() == close, "a comma is missing");
    }
  }

  /// JSON has the same escapes for code points, but in UTF-16.
  std::string code_point(size_t digits) {
    uint32_t point = 0;
    const std::string_view hex = rest_.substr(0, digits);
    require(
        hex.size() == digits && std::from_chars(hex.begin(), hex.end(), point, 16).ptr == hex.end(),
        "an escape is malformed");
    rest_.remove_prefix(digits);
    const auto escape = [](uint32_t unit) {
      std::string text = "\\u";
      for (int shift = 12; shift >= 0; shift -= 4) text += "0123456789abcdef"[unit >> shift & 15];
      return text;
    };
    const std::string units = point < 0x10000
                                  ? escape(point)
                                  : escape(0xd7c0 + (point >> 10)) + escape(0xdc00 + point % 1024);
    return from_json(cat("\"", units, "\"")).as<std::string>();
  }

  std::string quoted() {
    const char quote = next();
    std::string text;
    for (char c = next(); c != quote; c = next()) {
      if (c != '\\') {
        text += c;
        continue;
      }
      switch (c = next()) {
        case 'x': text += code_point(2); break;
        case 'u': text += code_point(4); break;
        case 'U': text += code_point(8); break;
        case 'n': text += '\n'; break;
        case 'r': text += '\r'; break;
        case 't': text += '\t'; break;
        default: text += c;
      }
    }
    return text;
  }

  std::string_view rest_;
};

}  // namespace

Document from_python_literal(std::string_view text) { return LiteralReader(text).value(0); }

}  // namespace edgewise
