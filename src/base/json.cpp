#include "base/json.h"

#include <charconv>
#include <cmath>
#include <unordered_map>
#include <utility>

#include "base/function_ref.h"

namespace edgewise {
namespace {

constexpr std::string_view escaped = "\"\\\b\f\n\r\t/";
constexpr std::string_view escapes = "\"\\bfnrt/";

/// The length of the character that `text` starts with, or negated that of its sound beginning.
int utf8_length(std::string_view text) {
  const auto lead = static_cast<uint8_t>(text[0]);
  if (lead < 0x80) return 1;
  if (lead < 0xc2 || lead > 0xf4) return -1;
  const int length = 2 + static_cast<int>(lead >= 0xe0) + static_cast<int>(lead >= 0xf0);
  // These leave out overlong forms, surrogates, and what lies beyond Unicode.
  int low = lead == 0xe0 ? 0xa0 : 0x80;
  int high = lead == 0xed ? 0x9f : 0xbf;
  if (lead == 0xf0) low = 0x90;
  if (lead == 0xf4) high = 0x8f;
  for (int i = 1; i < length; ++i, low = 0x80, high = 0xbf) {
    const int next = i < std::ssize(text) ? static_cast<uint8_t>(text[i]) : 0;
    if (next < low || next > high) return -i;
  }
  return length;
}

struct JsonWriter {
  int indent = -1;
  int depth = 0;
  std::string text = {};

  void operator()(std::nullptr_t) { text += "null"; }
  void operator()(bool value) { text += value ? "true" : "false"; }
  void operator()(int64_t value) { text += std::to_string(value); }
  void operator()(double value) {
    if (!std::isfinite(value)) return (*this)(std::isnan(value) ? "nan" : number_text(value));
    const bool is_plain = value == 0 || (std::abs(value) >= 1e-4 && std::abs(value) < 1e15);
    std::array<char, 32> digits{};
    text.append(digits.data(),
                std::to_chars(digits.begin(), digits.end(), value,
                              is_plain ? std::chars_format::fixed : std::chars_format::scientific)
                    .ptr);
    if (is_plain && value == std::trunc(value)) text += ".0";
  }
  void operator()(const std::string& value) {
    text += '"';
    for (std::string_view rest = value; !rest.empty();) {
      const int length = utf8_length(rest);
      if (const size_t escape = escaped.find(rest[0]); escape < escaped.find('/')) {
        text += {'\\', escapes[escape]};
      } else if (static_cast<uint8_t>(rest[0]) < ' ') {
        text += cat("\\u00", rest[0] / 16) + "0123456789abcdef"[rest[0] % 16];
      } else {
        text += length > 0 ? rest.substr(0, length) : "\xef\xbf\xbd";
      }
      rest.remove_prefix(std::abs(length));
    }
    text += '"';
  }
  void operator()(const Document::List& list) {
    enclose("[]", list, [&](const Document& item) { std::visit(*this, item.content()); });
  }
  void operator()(const Document::Map& map) {
    enclose("{}", distinct_entries(map), [&](size_t index) {
      (*this)(map[index].first);
      text += indent < 0 ? ":" : ": ";
      std::visit(*this, map[index].second.content());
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

class OwnJsonReader {
 public:
  explicit OwnJsonReader(std::string_view text) : size_(text.size()), rest_(text) {}

  Document whole() {
    take("\xef\xbb\xbf");
    Document document = value(0);
    expect(trim(rest_).empty());
    return document;
  }

 private:
  void expect(bool holds) const { require(holds, "it is not JSON at byte ", size_ - rest_.size()); }

  bool take(std::string_view word) {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n"), rest_.size()));
    if (!rest_.starts_with(word)) return false;
    rest_.remove_prefix(word.size());
    return true;
  }

  char next() {
    expect(!rest_.empty());
    return std::exchange(rest_, rest_.substr(1))[0];
  }

  void items(std::string_view closing, FunctionRef<void()> read) {
    if (take(closing)) return;
    for (read(); take(","); read()) continue;
    expect(take(closing));
  }

  Document value(int depth) {
    require(depth <= max_document_depth, "it is nested too deeply");
    if (take("null")) return {};
    if (take("true")) return Document(true);
    if (take("false")) return Document(false);
    if (take("\"")) return Document(string());
    if (Document::List list; take("[")) {
      items("]", [&] { list.push_back(value(depth + 1)); });
      return Document(std::move(list));
    }
    if (!take("{")) return number();
    Document map(Document::Map{});
    items("}", [&] {
      expect(take("\""));
      const std::string key = string();
      expect(take(":"));
      map.add(key, value(depth + 1));
    });
    return map;
  }

  Document number() {
    const std::string_view word = rest_.substr(0, rest_.find_first_not_of("+-.0123456789eE"));
    rest_.remove_prefix(word.size());
    if (const std::optional<int64_t> integer = parse_integer(word)) return Document(*integer);
    double real = 0;
    const auto [end, failure] = std::from_chars(word.begin(), word.end(), real);
    expect(failure == std::errc() && end == word.end());
    return Document(real);
  }

  uint32_t code_unit() {
    const std::array digits{next(), next(), next(), next()};
    uint32_t unit = 0;
    expect(std::from_chars(digits.begin(), digits.end(), unit, 16).ptr == digits.end());
    return unit;
  }

  std::string character() {
    uint32_t code = code_unit();
    if (code >> 10 == 0x36 && take("\\u")) {
      code = 0x10000 + ((code & 0x3ff) << 10) + (code_unit() & 0x3ff);
    }
    if (code < 0x80) return {static_cast<char>(code)};
    std::string bytes;
    uint32_t room = 0x40;  // Of the first byte.
    for (; code >= room; code >>= 6, room >>= 1) {
      bytes.insert(0, 1, static_cast<char>(0x80 | (code & 0x3f)));
    }
    return static_cast<char>(0x100 - 2 * room + code) + bytes;
  }

  std::string string() {
    std::string text;
    for (char letter = next(); letter != '"'; letter = next()) {
      if (letter != '\\') {
        text += letter;
      } else if (letter = next(); letter == 'u') {
        text += character();
      } else {
        expect(contains(escapes, letter));
        text += escaped[escapes.find(letter)];
      }
    }
    return text;
  }

  size_t size_;
  std::string_view rest_;
};

}  // namespace

std::vector<size_t> distinct_entries(const Document::Map& map) {
  std::vector<size_t> entries;
  std::unordered_map<std::string_view, size_t> places(map.size());
  for (size_t index = 0; index < map.size(); ++index) {
    const auto [place, is_new] = places.try_emplace(map[index].first, entries.size());
    (is_new ? entries.emplace_back() : entries[place->second]) = index;
  }
  return entries;
}

std::string to_json(const Document& document, int indent) {
  JsonWriter writer{indent};
  std::visit(writer, document.content());
  return std::move(writer.text);
}

Document from_own_json(std::string_view text) { return OwnJsonReader(text).whole(); }

}  // namespace edgewise
