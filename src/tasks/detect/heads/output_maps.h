#pragma once

#include "tasks/detect/heads/families.h"

namespace edgewise {

/// A tensor that the outputs are made from, or some of its channels.
struct OutputSource {
  ValueId value = 0;
  std::optional<Activation> activation;                 ///< Applied on the way to the output.
  std::optional<std::pair<int64_t, int64_t>> channels;  ///< The first, and how many.
  int64_t columns = 0;                                  ///< Of the output, if that is a list.

  bool operator==(const OutputSource& other) const = default;
};

/// Without those that only sum up another, as some NPUs' exports do with the classes' scores.
std::vector<ValueId> outputs_with_own_layers(const Graph& graph);

/// In the order that the outputs hold them. The search passes through rearrangements, sigmoids and
/// softmaxes, or with `network` through all of the tail.
std::vector<OutputSource> output_sources(const Graph& graph, const Network* network);

/// The sources as maps. A layer's output is one. Others are read by their shape: NCHW, NHWC, five
/// axes with anchors, or a flat list that one of the family's plans explains. Throws Invalid.
std::vector<HeadMap> as_maps(std::span<const OutputSource> sources, const Model& model,
                             InputSize input, const FamilyTraits& family);

/// Whether a layer makes the value, so that it holds logits in NCHW.
bool comes_from_layer(const Dataflow& flow, ValueId id);

}  // namespace edgewise
