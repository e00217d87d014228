#pragma once

#include "onnx_ops/spelling.h"
#include "passes/legalize/legalization.h"

// The legalizations by topic, and the phrases that they share.

namespace edgewise::legalizations {

using Result = std::optional<ValueId>;
using onnx_format::joined;
using onnx_format::moved_axis;
using onnx_format::padded;
using onnx_format::scaled;
using onnx_format::sliced;
using onnx_format::zeros;

// arithmetic.cpp
Result decompose(Builder& b, const Node& node);

// axes.cpp
Result reshape_to_4d(Builder& b, const Node& node);
Result to_channel_axis(Builder& b, const Node& node);
Result to_last_axis(Builder& b, const Node& node);
/// As transposes that each swap the last two of four axes.
ValueId transposed_in_steps(Builder& b, ValueId x, const Permutation& order);

// as_conv.cpp
Result as_conv(Builder& b, const Node& node);

// layers.cpp
Result split_kernel(Builder& b, const Node& node);
Result split_channels(Builder& b, const Node& node);
Result fill_dilation(Builder& b, const Node& node);
Result widen_kernel(Builder& b, const Node& node);
Result conv_and_shuffle(Builder& b, const Node& node);

// windows.cpp
Result as_pool(Builder& b, const Node& node);
Result pad_first(Builder& b, const Node& node);
Result chain_pools(Builder& b, const Node& node);
Result fold_stride(Builder& b, const Node& node);
Result stride_afterwards(Builder& b, const Node& node);
/// The pool's window with padding where `ceil_mode` lets it hang over.
Window with_overhang_padded(const Pool& pool, const Shape& input);
/// `pool`'s result, from averages that all divide by the whole window.
ValueId with_own_divisors(Builder& b, const Pool& pool, const Shape& input, ValueId averages);

// movement.cpp
Result as_products(Builder& b, const Node& node);
Result as_slices(Builder& b, const Node& node);
Result as_transposes(Builder& b, const Node& node);
Result split_in_steps(Builder& b, const Node& node);
Result other_block_order(Builder& b, const Node& node);
/// How often a resize repeats each row and each column, if that is all that it does.
std::optional<std::array<int32_t, 2>> repetitions(const Resize& op, const Shape& input);
/// A constant 0, 1, 2 and so on. What a node makes of it shows where each element comes from.
ValueId positions(Builder& b, const Shape& shape);

// recurrent.cpp
Result unroll(Builder& b, const Node& node);

/// What the first axis of the tensors in the current segment must keep.
inline int64_t batch_of(const Builder& b) { return b.graph.segments[b.origin.segment].repeat; }

inline ValueId filled(Builder& b, const Shape& shape, float value) {
  return onnx_format::expanded(b, b.scalar(value), shape);
}

/// Axis 2 is the height and axis 3 the width.
inline auto& slide_of(auto& window, int axis) { return axis == 2 ? window.y : window.x; }

}  // namespace edgewise::legalizations
