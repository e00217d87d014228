#pragma once

#include "ir/builder.h"

namespace edgewise {

/// Adds a suppression, and names what it reads after the current node, since those may be heads.
inline ValueId add_selection(Builder& b, const SelectDetections& op, ValueId corners,
                             ValueId scores) {
  for (const auto& [id, part] : {std::pair{corners, "/boxes"}, {scores, "/scores"}}) {
    std::string& name = b.graph.values[id].name;
    if (name.empty()) name = b.origin.sources.back() + part;
  }
  return b.add(op, {corners, scores});
}

}  // namespace edgewise
