#pragma once

#include "passes/rewriter.h"

// The rules of `simplify`, by topic, and the small matchers that they share.

namespace edgewise::rules {

using Result = std::optional<ValueId>;

// activations.cpp
Result fuse_activation(Rewriter& r, const Node& node);

// attention.cpp
Result drop_empty_mask(Rewriter& r, const Node& node);
Result drop_softmax_guard(Rewriter& r, const Node& node);

// folding.cpp
Result fold_affine_into_conv(Rewriter& r, const Node& node);
Result fold_scale_into_dense(Rewriter& r, const Node& node);
Result fold_pad_into_conv(Rewriter& r, const Node& node);
Result fold_channel_order_into_conv(Rewriter& r, const Node& node);
Result fold_transpose_into_dense(Rewriter& r, const Node& node);

// layout.cpp
Result merge_reshapes(Rewriter& r, const Node& node);
Result merge_slices(Rewriter& r, const Node& node);
Result merge_transposes(Rewriter& r, const Node& node);
Result sink_transpose(Rewriter& r, const Node& node);
Result transpose_as_reshape(Rewriter& r, const Node& node);

// normalization.cpp
Result fuse_layer_norm(Rewriter& r, const Node& node);
Result fuse_keras_layer_norm(Rewriter& r, const Node& node);
Result fold_affine_into_layer_norm(Rewriter& r, const Node& node);

// shuffles.cpp
Result fuse_shuffle(Rewriter& r, const Node& node);
Result fuse_focus(Rewriter& r, const Node& node);

/// `x function constant`, with the constant on either side if the order makes no difference.
struct WithConstant {
  BinaryFunction function;
  ValueId x;
  ValueId constant;

  bool scales() const {
    return function == BinaryFunction::multiply || function == BinaryFunction::divide;
  }
  bool shifts() const {
    return function == BinaryFunction::add || function == BinaryFunction::subtract;
  }
};

/// Null also if the constant would broadcast `x` to a larger shape.
std::optional<WithConstant> with_constant(const Rewriter& r, const Node& node);

}  // namespace edgewise::rules
