#include "runtime/arena.h"

#include <algorithm>
#include <map>

#include "base/aligned_buffer.h"
#include "base/integers.h"

namespace edgewise {
namespace {

/// Puts each buffer in turn at the lowest offset that is free while it lives.
ArenaPlan plan_in_order(std::span<const Lifetime> buffers, std::span<const size_t> order) {
  // Buffers are listed by the periods in which they live, so that each meets only its neighbours.
  constexpr int64_t period = 32;
  std::vector<std::vector<size_t>> placed;
  ArenaPlan plan{std::vector<int64_t>(buffers.size()), 0};
  std::vector<std::pair<int64_t, int64_t>> taken;
  for (const size_t index : order) {
    const Lifetime& buffer = buffers[index];
    const int64_t first = buffer.first / period;
    placed.resize(std::max<size_t>(placed.size(), buffer.last / period + 1));
    taken.clear();
    for (int64_t at = first; at <= buffer.last / period; ++at) {
      for (const size_t other : placed[at]) {
        const Lifetime& own = buffers[other];
        const bool is_new = at == std::max(first, own.first / period);
        if (is_new && own.first <= buffer.last && buffer.first <= own.last) {
          taken.emplace_back(plan.offsets[other], plan.offsets[other] + own.bytes);
        }
      }
      placed[at].push_back(index);
    }
    std::sort(taken.begin(), taken.end());
    int64_t offset = 0;
    for (const auto& [begin, end] : taken) {
      if (begin >= offset + buffer.bytes) break;
      offset = std::max(offset, round_up(end, buffer_alignment));
    }
    plan.offsets[index] = offset;
    plan.bytes = std::max(plan.bytes, offset + buffer.bytes);
  }
  return plan;
}

}  // namespace

int64_t most_alive(std::span<const Lifetime> buffers) {
  std::map<int64_t, int64_t> changes;
  for (const Lifetime& buffer : buffers) {
    changes[buffer.first] += buffer.bytes;
    changes[buffer.last + 1] -= buffer.bytes;
  }
  int64_t alive = 0;
  int64_t most = 0;
  for (const auto& [step, change] : changes) most = std::max(most, alive += change);
  return most;
}

ArenaPlan plan_arena(std::span<const Lifetime> buffers) {
  constexpr int most_attempts = 16;
  std::vector<size_t> order;
  for (size_t index = 0; index < buffers.size(); ++index) {
    if (buffers[index].bytes > 0) order.push_back(index);
  }
  std::stable_sort(order.begin(), order.end(),
                   [&](size_t a, size_t b) { return buffers[a].bytes > buffers[b].bytes; });
  const int64_t least = most_alive(buffers);
  ArenaPlan best = plan_in_order(buffers, order);
  ArenaPlan plan = best;
  for (int attempt = 0; attempt < most_attempts && best.bytes > least + least / 50; ++attempt) {
    const auto highest = std::find_if(order.begin(), order.end(), [&](size_t index) {
      return plan.offsets[index] + buffers[index].bytes == plan.bytes;
    });
    std::rotate(order.begin(), highest, highest + 1);
    plan = plan_in_order(buffers, order);
    if (plan.bytes < best.bytes) best = plan;
  }
  return best;
}

}  // namespace edgewise
