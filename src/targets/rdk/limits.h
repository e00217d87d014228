#pragma once

#include "targets/limit.h"

namespace edgewise::rdk {

using Limits = std::vector<Limit>;

inline constexpr Evidence probed{"hb_mapper 1.24.3", true};
inline constexpr Evidence documented{"the RDK manual's list of supported operators"};

Limits x3_limits();
Limits x5_limits();
Limits s100_limits();

/// What holds for every model that goes to `hb_mapper`.
Limits hb_mapper_limits();
/// The X5's limits on single operators.
Limits x5_operator_limits();

inline Limits joined(std::initializer_list<Limits> topics) {
  Limits all;
  for (const Limits& topic : topics) all.insert(all.end(), topic.begin(), topic.end());
  return all;
}

/// The input channels that one filter reads.
inline int64_t depth(const Site& convolution) { return convolution.input(1)[1]; }

/// Whether the pool's window is its whole input, which ONNX spells as a global pool.
bool is_global(const Pool& pool, const Site& site);

}  // namespace edgewise::rdk
