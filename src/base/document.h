#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <variant>
#include <vector>

#include "base/diagnostic.h"

namespace edgewise {

/// A tree with JSON's data model and ordered keys. Archives and `--json` spell it as JSON,
/// compiled models as CBOR.
class Document {
 public:
  using List = std::vector<Document>;
  using Map = std::vector<std::pair<std::string, Document>>;
  using Content = std::variant<std::nullptr_t, bool, int64_t, double, std::string, List, Map>;

  Document();
  explicit Document(Content content);
  Document(const Document& other);
  Document(Document&& other) noexcept;
  Document& operator=(const Document& other);
  Document& operator=(Document&& other) noexcept;
  ~Document();

  /// The double with the shortest decimal spelling that reads back as `value`.
  static Document from_float(float value);

  const Content& content() const { return content_; }

  template <class T>
  bool is() const {
    return std::holds_alternative<T>(content_);
  }

  template <class T>
  const T& as() const {
    require(is<T>(), "a value is of the wrong type");
    return std::get<T>(content_);
  }

  double number() const;

  /// Null if this map lacks `key`.
  const Document* find(std::string_view key) const;
  const Document& at(std::string_view key) const;

  /// Appends an entry, turning a null document into a map.
  Document& add(std::string_view key, Document value);

 private:
  Content content_;
};

/// Readers refuse deeper trees, which bounds their recursion.
inline constexpr int max_document_depth = 128;

}  // namespace edgewise
