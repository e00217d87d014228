#pragma once

#include "base/files.h"
#include "quantize/options.h"

namespace edgewise {

/// The flags that steer the quantizer. Those that are given win over a config.
struct QuantizeFlags {
  std::optional<Effort> effort;
  std::optional<RangeMethod> ranges;
  std::optional<float> percentile;
  std::vector<std::string> skipped;
  std::optional<int> weight_bits;
  std::optional<int> activation_bits;
  std::vector<std::string> precisions;  ///< Each `NAME=KIND`.
  std::optional<float> max_loss;
  std::optional<Path> images;
  std::optional<Path> labels;

  bool operator==(const QuantizeFlags& other) const = default;

  /// Throws an Error if they are malformed or do not go together.
  /// With `measured`, the verb has a use for labelled images alone.
  void check(bool measured) const;
  QuantizeFlags without_precisions() const;
  /// For a verb that quantizes nothing, for the reason `why`. Throws an Error if they ask for what
  /// is then not done.
  void refuse_as_unused(std::string_view why) const;
  void apply(QuantizeOptions& options) const;
};

}  // namespace edgewise
