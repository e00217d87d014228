#pragma once

#include "ir/builder.h"

// Exact rewrites of one node into others that more devices take. Those that split something in two
// are applied again until the parts are small enough.

namespace edgewise {

enum class Legalization {
  decompose,        ///< A norm, a softmax, an activation or other arithmetic, in simpler operators.
  reshape_to_4d,    ///< The same operator on four axes, of which the first is the batch.
  fold_batch,       ///< The items of a batch as groups of channels.
  to_channel_axis,  ///< A softmax, norm, reduction or concatenation between two transposes.
  to_last_axis,     ///< Likewise.
  as_conv,         ///< A dense layer, an average pool, a sum or a choice of channels, a shuffle, an
                   ///< affine.
  as_pool,         ///< A mean or maximum over height or width.
  as_products,     ///< A resize, as two products with constant matrices.
  as_slices,       ///< Padding, a gather or an expansion, as slices and concatenations.
  as_transposes,   ///< A shuffle, as reshapes and transposes of four axes.
  pad_first,       ///< A window's padding and `ceil_mode`, as a Pad node before it.
  chain_pools,     ///< A large pool as smaller ones in a row.
  split_kernel,    ///< A convolution as the sum of two with half the kernel.
  split_channels,  ///< A convolution as two with half the groups or input channels.
  split_in_steps,  ///< A concatenation, expansion, resize, transpose or shuffle as smaller ones.
  fold_stride,     ///< A convolution with a shorter stride, on its input's phases as channels.
  stride_afterwards,  ///< A window at stride 1, and then a slice.
  fill_dilation,      ///< A dilated kernel as a plain one with zeros.
  widen_kernel,       ///< A transposed convolution with a kernel of twice its stride.
  conv_and_shuffle,   ///< A transposed convolution or a nearest resize, by a depth-to-space.
  other_block_order,  ///< A depth-to-space or its inverse with the other order of channels.
  unroll              ///< A recurrent layer, step by step.
};
constexpr auto names(Legalization) {
  return std::array{"decompose",         "reshape-to-4d",  "fold-batch",     "to-channel-axis",
                    "to-last-axis",      "as-conv",        "as-pool",        "as-products",
                    "as-slices",         "as-transposes",  "pad-first",      "chain-pools",
                    "split-kernel",      "split-channels", "split-in-steps", "fold-stride",
                    "stride-afterwards", "fill-dilation",  "widen-kernel",   "conv-and-shuffle",
                    "other-block-order", "unroll"};
}

/// What the legalization does, for users: "a chain of smaller pools".
std::string_view describe(Legalization legalization);

/// Adds nodes that compute what `node` does, whose inputs and output are values of `b`, and gives
/// their result. Null if the legalization does not apply to such a node.
std::optional<ValueId> apply(Legalization legalization, Builder& b, const Node& node);

/// Cancels and merges what the legalizations of neighbouring nodes have left between them.
Graph tidy_after_legalizations(Graph graph);

}  // namespace edgewise
