#include "runtime/arena.h"

#include <algorithm>
#include <map>

#include "base/aligned_buffer.h"
#include "base/integers.h"

namespace edgewise {
namespace {

/// Puts each buffer in turn at the lowest offset that is free while it lives.
ArenaPlan plan_in_order(std::span<const Lifetime> buffers, std::span<const size_t> order) {
  ArenaPlan plan{std::vector<int64_t>(buffers.size()), 0};
  std::vector<size_t> by_offset;
  for (const size_t index : order) {
    const Lifetime& buffer = buffers[index];
    int64_t offset = 0;
    for (const size_t other : by_offset) {
      if (plan.offsets[other] >= offset + buffer.bytes) break;
      if (buffers[other].first <= buffer.last && buffer.first <= buffers[other].last) {
        offset = std::max(offset,
                          round_up(plan.offsets[other] + buffers[other].bytes, buffer_alignment));
      }
    }
    plan.offsets[index] = offset;
    plan.bytes = std::max(plan.bytes, offset + buffer.bytes);
    const auto position =
        std::partition_point(by_offset.begin(), by_offset.end(),
                             [&](size_t other) { return plan.offsets[other] <= offset; });
    by_offset.insert(position, index);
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
