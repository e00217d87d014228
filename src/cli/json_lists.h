#pragma once

#include "base/reflect.h"

namespace edgewise::cli {

template <class Items, class Convert>
Document::List list_of(const Items& items, Convert convert) {
  Document::List list;
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

}  // namespace edgewise::cli
