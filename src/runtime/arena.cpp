#include "runtime/arena.h"

#include <algorithm>
#include <numeric>

#include "base/aligned_buffer.h"
#include "base/integers.h"

namespace edgewise {

ArenaPlan plan_arena(std::span<const Lifetime> buffers) {
  std::vector<size_t> by_size(buffers.size());
  std::iota(by_size.begin(), by_size.end(), 0);
  std::stable_sort(by_size.begin(), by_size.end(),
                   [&](size_t a, size_t b) { return buffers[a].bytes > buffers[b].bytes; });

  ArenaPlan plan{std::vector<int64_t>(buffers.size()), 0};
  std::vector<size_t> by_offset;
  for (const size_t index : by_size) {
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

}  // namespace edgewise
