#include "tasks/tally.h"

namespace edgewise {

Tally::Counts Tally::sums(size_t samples) const {
  Counts total;
  for (const Counts& own : std::span(counts_).first(std::min(samples, counts_.size()))) {
    total.resize(std::max(total.size(), own.size()));
    for (size_t i = 0; i < own.size(); ++i) total[i] += own[i];
  }
  return total;
}

Metrics Tally::metrics(size_t count, size_t /*added*/) const {
  const Counts total = sums(count);
  return total.empty() ? Metrics() : rate(total);
}

double Tally::own_score(size_t index) const {
  return counts_[index].empty() ? 0 : rate(counts_[index]).front().second;
}

}  // namespace edgewise
