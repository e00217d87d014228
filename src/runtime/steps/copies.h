#pragma once

#include <optional>

#include "runtime/steps/step.h"

namespace edgewise::runtime {

/// Where a part of a tensor lies in the whole: a stretch of each of the whole's `rows`.
struct Stretch {
  int64_t rows = 0;
  int64_t offset = 0;  ///< In bytes, as are the others.
  int64_t length = 0;
  int64_t whole_length = 0;
  bool of_last_axis = false;
};

/// Of each input of a Concat, in its output.
std::vector<Stretch> parts_of(const Graph& graph, const Node& concat);

/// Of a Slice's output, in its input, if it only shortens one axis.
std::optional<Stretch> stretch_of(const Graph& graph, const Node& node);

/// For a constant along one axis. Otherwise null.
std::unique_ptr<Step> make_pad_step(const Site& site);

}  // namespace edgewise::runtime
