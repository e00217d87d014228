#pragma once

#include "ir/graph.h"

namespace edgewise {

/// The sets of channels that can be scaled together without changing what the graph computes: what
/// their layers' filters are divided by, their readers' weights are multiplied by.
struct ChannelClasses {
  static constexpr int32_t fixed = -1;

  /// A Conv, or a gain or a LayerNorm, which only give channels.
  struct Layer {
    size_t node = 0;
    std::vector<int32_t> reads;  ///< The class of each channel.
    std::vector<int32_t> gives;
  };

  int32_t count = 0;
  std::vector<Layer> layers;    ///< Those with a channel that is not fixed.
  std::vector<bool> from_norm;  ///< For each class, whether a LayerNorm gives it.
  /// For each value, the classes of its elements, without `fixed`.
  std::vector<std::vector<int32_t>> in_value;
};

ChannelClasses find_channel_classes(const Graph& graph);

}  // namespace edgewise
