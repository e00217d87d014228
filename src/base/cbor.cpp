#include "base/cbor.h"

#include <bit>
#include <utility>

namespace edgewise {
namespace {

enum Major : uint8_t { positive = 0, negative = 1, text = 3, list = 4, map = 5, simple = 7 };
enum Minor : uint8_t { no = 20, yes = 21, null = 22, one_byte = 24, eight_bytes = 27 };

struct Writer {
  std::string bytes;

  void initial(Major major, unsigned minor) { bytes += static_cast<char>(major << 5 | minor); }

  void big_endian(uint64_t value, int count) {
    while (count-- > 0) bytes += static_cast<char>(value >> (8 * count));
  }

  void head(Major major, uint64_t argument) {
    if (argument < one_byte) return initial(major, static_cast<unsigned>(argument));
    const auto width = std::bit_ceil((static_cast<unsigned>(std::bit_width(argument)) + 7) / 8);
    initial(major, one_byte + std::countr_zero(width));
    big_endian(argument, static_cast<int>(width));
  }

  void operator()(std::nullptr_t) { initial(simple, null); }
  void operator()(bool value) { initial(simple, value ? yes : no); }
  void operator()(int64_t value) { value < 0 ? head(negative, ~value) : head(positive, value); }
  void operator()(double value) {
    initial(simple, eight_bytes);
    big_endian(std::bit_cast<uint64_t>(value), 8);
  }
  void operator()(const std::string& value) {
    head(text, value.size());
    bytes += value;
  }
  void operator()(const Document::List& items) {
    head(list, items.size());
    for (const Document& item : items) std::visit(*this, item.content());
  }
  void operator()(const Document::Map& entries) {
    head(map, entries.size());
    for (const auto& [key, value] : entries) {
      (*this)(key);
      std::visit(*this, value.content());
    }
  }
};

struct Reader {
  std::string_view rest;

  std::string_view take(uint64_t count) {
    require(count <= rest.size(), "the description ends early");
    const std::string_view taken = rest.substr(0, count);
    rest.remove_prefix(count);
    return taken;
  }

  uint64_t argument(unsigned minor) {
    if (minor < one_byte) return minor;
    require(minor <= eight_bytes, "the description has an item of indefinite length");
    uint64_t value = 0;
    for (const unsigned char byte : take(1U << (minor - one_byte))) value = value << 8 | byte;
    return value;
  }

  Document item(int depth) {
    require(depth <= max_document_depth, "the description is nested too deeply");
    const auto initial = static_cast<unsigned char>(take(1)[0]);
    const unsigned major = initial >> 5;
    const unsigned minor = initial & 31;
    const uint64_t value = argument(minor);
    if (major == positive || major == negative) {
      require(std::in_range<int64_t>(value), "a number is out of range");
      return Document(static_cast<int64_t>(major == positive ? value : ~value));
    }
    if (major == text) return Document(std::string(take(value)));
    if (major == list) {
      Document::List items;
      while (items.size() < value) items.push_back(item(depth + 1));
      return Document(std::move(items));
    }
    if (major == map) {
      Document::Map entries;
      while (entries.size() < value) {
        const Document key = item(depth + 1);
        entries.emplace_back(key.as<std::string>(), item(depth + 1));
      }
      return Document(std::move(entries));
    }
    if (major == simple && minor == null) return {};
    if (major == simple && (minor == no || minor == yes)) return Document(minor == yes);
    if (major == simple && minor == eight_bytes) return Document(std::bit_cast<double>(value));
    reject("the description has an item of unknown kind");
  }
};

}  // namespace

std::string to_cbor(const Document& document) {
  Writer writer;
  std::visit(writer, document.content());
  return std::move(writer.bytes);
}

Document from_cbor(std::string_view bytes) {
  Reader reader{bytes};
  Document document = reader.item(0);
  require(reader.rest.empty(), "the description is followed by stray bytes");
  return document;
}

}  // namespace edgewise
