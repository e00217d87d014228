#include "targets/slips.h"

#include "base/nearest.h"

namespace edgewise {

std::optional<std::string> misspelt_word(std::string_view word,
                                         std::span<const std::string> known) {
  // All are given only if none is near.
  const std::vector<std::string> nearest = nearest_names(word, known, known.size());
  return nearest.size() < known.size() ? std::optional(nearest[0]) : std::nullopt;
}

}  // namespace edgewise
