#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace edgewise {

/// A buffer that is needed from step `first` to step `last`, both included.
struct Lifetime {
  int64_t bytes = 0;
  int64_t first = 0;
  int64_t last = 0;
};

struct ArenaPlan {
  std::vector<int64_t> offsets;  ///< For each buffer, on a 64-byte boundary.
  int64_t bytes = 0;
};

/// Places the buffers, largest first, each at the lowest offset that is free while it lives.
ArenaPlan plan_arena(std::span<const Lifetime> buffers);

}  // namespace edgewise
