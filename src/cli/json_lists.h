#pragma once

#include "base/files.h"
#include "base/reflect.h"

namespace edgewise::cli {

template <class Items, class Convert>
Document::List list_of(const Items& items, Convert convert) {
  Document::List list;
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

inline Document::List paths_json(const std::vector<Path>& paths) {
  return list_of(paths, [](const Path& path) { return Document(path.string()); });
}

}  // namespace edgewise::cli
