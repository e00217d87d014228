#pragma once

#include "ir/builder.h"

// Exact rewrites: they change results by rounding at most.

namespace edgewise {

/// Removes layout transposes, fuses what the file spells in parts, and folds normalization, bias
/// and padding into layers. It suits any target, and never merges nodes of different segments.
Graph simplify(Graph graph);

/// Makes the items of segments that repeat into groups of channels, so that they run once.
Graph fold_views(const Graph& graph);
/// The same for one node of `b` that gives a batch of images. Null if it has no such form.
std::optional<ValueId> fold_items(Builder& b, const Node& node);

/// Turns every layer with weights into a Conv, the one that the quantizer and the kernels know.
Graph lower_to_convolutions(const Graph& graph);
/// The weights of a Conv that `layer` was lowered to, as `layer` would hold them.
Tensor weights_before_lowering(const Graph& graph, const Node& layer, const Tensor& lowered);
/// A ConvTranspose node of `b` as a Conv, whose channels a Shuffle or a transpose interleaves.
ValueId transposed_by_phases(Builder& b, const Node& node, bool by_shuffle);

/// Not exact: a quantized model's network in float, for a compiler that chooses its own scales.
Graph drop_rounding(Graph graph);

}  // namespace edgewise
