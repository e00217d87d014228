#pragma once

#include "runtime/schedule.h"

namespace edgewise::runtime {

/// Where a value's first element is.
struct Place {
  static constexpr ValueId arena = -1;

  ValueId base = arena;  ///< Or the input or constant whose memory it is in.
  int64_t offset = 0;
};

struct MemoryPlan {
  std::vector<Place> places;
  std::vector<int64_t> pitches;  ///< See Site::pitch.
  std::vector<bool> is_idle;     ///< For each launch: its output is there without a step.
  int64_t arena_bytes = 0;
  int64_t live_bytes = 0;  ///< The most that the launches' outputs would take, each kept apart.
};

/// Gives every value its memory. With `views`, the parts of a concatenation are made inside it, a
/// slice is read where it is, and a residual sum replaces its operand.
MemoryPlan place_values(const Graph& graph, std::span<const Launch> launches, bool views);

}  // namespace edgewise::runtime
