#pragma once

#include <algorithm>

#include "base/document.h"

namespace edgewise {

/// How much a document holds. Whatever lets a short text copy parts of a tree, as aliases,
/// references and queries do, bounds this.
struct Extent {
  size_t size = 1;  ///< Values, with a long text counted as many.
  int depth = 0;

  static size_t size_of_text(size_t bytes) { return bytes / sizeof(Document); }

  void include(const Extent& child) {
    size += child.size;
    depth = std::max(depth, child.depth + 1);
  }
};

inline Extent extent_of(const Document& document) {
  Extent extent;
  if (document.is<std::string>()) {
    extent.size += Extent::size_of_text(document.as<std::string>().size());
  } else if (document.is<Document::List>()) {
    for (const Document& item : document.as<Document::List>()) extent.include(extent_of(item));
  } else if (document.is<Document::Map>()) {
    for (const auto& [key, value] : document.as<Document::Map>()) {
      extent.size += Extent::size_of_text(key.size());
      extent.include(extent_of(value));
    }
  }
  return extent;
}

}  // namespace edgewise
