#pragma once

#include "data/samples.h"
#include "quantize/channel_classes.h"

// Moves range between neighbouring layers, so that the channels under one scale are alike.

namespace edgewise {

/// What each class's channels are divided by.
using Factors = std::vector<double>;

/// Ends the name of a tensor whose values are no longer the source's.
inline constexpr std::string_view equalized_suffix = "/equalized";

/// Balances each filter against the weights that read it, for layers with one weight scale.
Factors balance_weights(const Graph& graph, const ChannelClasses& classes);

/// Each channel's largest magnitude on some samples, for `ChannelClasses::layers`.
struct ChannelPeaks {
  std::vector<float> read;
  std::vector<float> given;
};
std::vector<ChannelPeaks> measure_channels(const Graph& graph, const ChannelClasses& classes,
                                           const SampleSet& samples, int threads);

/// Balances activations against the weights that read them. At a `strength` of 1 all channels reach
/// the same peak, and at 0 all their weights do. It changes only the classes that a LayerNorm
/// gives, or only the others.
Factors balance_activations(const Graph& graph, const ChannelClasses& classes,
                            std::span<const ChannelPeaks> peaks, double strength, bool of_norms);

/// Whether any layer would see its input's rounding noise halved. A trial is not worth less.
bool gains_a_bit(const Graph& graph, const ChannelClasses& classes,
                 std::span<const ChannelPeaks> peaks, const Factors& factors);

/// Computes the same results. Values keep their numbers, so unused constants remain.
Graph rescaled(Graph graph, const ChannelClasses& classes, const Factors& factors);

}  // namespace edgewise
