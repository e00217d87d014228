#pragma once

#include "data/dumps/dumps.h"

namespace edgewise {

/// A tensor that is looked for among dumps.
struct Wanted {
  std::string name;
  Shape shape;
  bool holds_scores = false;            ///< Nearly all its values say that there is no object.
  std::optional<Layout> layout = {};    ///< In which the device is set up to give it.
  std::optional<DumpScale> scale = {};  ///< Where the bundle states it.
  std::optional<Tensor> expected = {};  ///< It then decides, and gives any missing scale.
  bool is_before_sigmoid = false;       ///< A chip may have applied that.
  /// What a dump of another size would be, if that can be told.
  std::function<std::optional<std::string>(const Dump&, std::optional<DumpType>, const Wanted&)>
      explain = {};
};

struct DumpMatch {
  const Dump* dump = nullptr;
  Tensor values;        ///< Float32, in the wanted shape.
  std::string reading;  ///< "int8, NHWC".
  std::string doubt;    ///< Empty, or why the reading may be wrong.
  bool lacks_scale = false;
};

/// Gives each wanted tensor the dump that it has the name of, or else the one whose size and
/// content fit best. Throws an Error if a scale has the name of neither.
std::vector<std::optional<DumpMatch>> match_dumps(const Dumps& dumps,
                                                  std::span<const Wanted> wanted);

/// The dumps that no match uses.
std::vector<const Dump*> left_over(const Dumps& dumps,
                                   std::span<const std::optional<DumpMatch>> matches);

/// A note of how each was read, and a warning for each doubt.
void report_matches(std::span<const Wanted> wanted,
                    std::span<const std::optional<DumpMatch>> matches, Reporter& reporter);

}  // namespace edgewise
