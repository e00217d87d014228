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

/// The bytes that no plan can do without.
int64_t most_alive(std::span<const Lifetime> buffers);

/// Places the buffers largest first. While that wastes memory, it tries again with the buffer that
/// came to lie highest placed first.
ArenaPlan plan_arena(std::span<const Lifetime> buffers);

}  // namespace edgewise
