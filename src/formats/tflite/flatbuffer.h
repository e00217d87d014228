#pragma once

#include <cstring>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "base/diagnostic.h"

namespace edgewise::tflite_format {

/// The bytes are no whole TFLite file, whichever node was being read.
class Damaged : public Invalid {
 public:
  using Invalid::Invalid;
};

template <class... Parts>
void require_intact(bool condition, const Parts&... cause) {
  if (!condition) throw Damaged(cat(cause...));
}

/// A FlatBuffer table, whose fields are found by id. Each read is verified first and throws
/// Damaged. An absent field, or any field of an absent table, has its default.
class Table {
 public:
  Table() = default;
  /// `file` must outlive the table and all that is read from it.
  static Table root(std::string_view file);

  template <class T>
  T scalar(int id, T fallback = {}) const {
    const std::string_view bytes = field(id, sizeof(T));
    if (!bytes.empty()) std::memcpy(&fallback, bytes.data(), sizeof(T));
    return fallback;
  }
  bool flag(int id) const { return scalar<uint8_t>(id) != 0; }

  template <class T>
  std::vector<T> list(int id) const {
    const std::string_view bytes = elements(id, sizeof(T));
    std::vector<T> values(bytes.size() / sizeof(T));
    if (!bytes.empty()) std::memcpy(values.data(), bytes.data(), bytes.size());
    return values;
  }
  /// A string, or a list of bytes.
  std::string_view bytes(int id) const { return elements(id, 1); }

  Table table(int id) const;
  std::vector<Table> tables(int id) const;
  bool is_present() const { return !file_.empty(); }

 private:
  Table(std::string_view file, size_t position);

  std::string_view field(int id, size_t size) const;
  std::string_view elements(int id, size_t element_size) const;
  /// Where the offset that is stored at `offset` leads.
  size_t follow(const char* offset) const;

  std::string_view file_;
  size_t position_ = 0;
};

/// The numbers and flags of a FlexBuffer map, in which custom operators keep their options.
std::map<std::string, double, std::less<>> flexbuffer_numbers(std::string_view bytes);

}  // namespace edgewise::tflite_format
