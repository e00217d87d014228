#include "data/confusion.h"

namespace edgewise {

// A poor model scatters its errors, or takes everything for one class. Only another order makes it
// take several labels steadily for a different class each.
std::optional<std::pair<int32_t, int32_t>> Confusion::reordering() const {
  struct Claim {
    int64_t count = 0;
    int32_t label = 0;
  };
  std::map<int32_t, Claim> strongest;  // By the model's class.
  int64_t total = 0;
  for (const auto& [label, row] : counts_) {
    int64_t examples = 0;
    for (const auto& [found, count] : row) examples += count;
    total += examples;
    for (const auto& [found, count] : row) {
      if (count < 2 || 5 * count < 4 * examples) continue;
      Claim& claim = strongest[found];
      if (found == label || (claim.count < count && (claim.count == 0 || claim.label != found))) {
        claim = {count, label};
      }
    }
  }
  std::erase_if(strongest, [](const auto& entry) { return entry.first == entry.second.label; });
  int64_t displaced = 0;
  for (const auto& [found, claim] : strongest) displaced += claim.count;
  if (strongest.size() < 2 || 3 * displaced < total) return std::nullopt;
  return std::pair(strongest.begin()->second.label, strongest.begin()->first);
}

}  // namespace edgewise
