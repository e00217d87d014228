#pragma once

#include <optional>
#include <variant>

#include "ir/ops/binary.h"
#include "ir/ops/bitwise.h"
#include "ir/ops/cast.h"
#include "ir/ops/compare.h"
#include "ir/ops/concat.h"
#include "ir/ops/conv.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/expand.h"
#include "ir/ops/gain.h"
#include "ir/ops/gather.h"
#include "ir/ops/grid_sample.h"
#include "ir/ops/indexed.h"
#include "ir/ops/layer_norm.h"
#include "ir/ops/lookup.h"
#include "ir/ops/matmul.h"
#include "ir/ops/opaque.h"
#include "ir/ops/pad.h"
#include "ir/ops/pool.h"
#include "ir/ops/prefix_scan.h"
#include "ir/ops/recurrent.h"
#include "ir/ops/reduce.h"
#include "ir/ops/reshape.h"
#include "ir/ops/resize.h"
#include "ir/ops/roi_align.h"
#include "ir/ops/roi_pool.h"
#include "ir/ops/select.h"
#include "ir/ops/select_detections.h"
#include "ir/ops/shuffle.h"
#include "ir/ops/slice.h"
#include "ir/ops/softmax.h"
#include "ir/ops/top_k.h"
#include "ir/ops/transpose.h"
#include "ir/ops/unary.h"

namespace edgewise {

/// Every operator. ops/common.h says what one consists of. Files store its name, not its position.
using Operator =
    std::variant<Binary, Bitwise, Cast, Compare, Concat, Conv, ConvTranspose, Expand, Gain, Gather,
                 GatherElements, GatherSlices, GridSample, LayerNorm, Lookup, MatMul, Opaque, Pad,
                 Pool, PrefixScan, Recurrent, Reduce, Reshape, Resize, RoiAlign, RoiPool,
                 ScatterElements, ScatterSlices, Select, SelectDetections, Shuffle, Slice, Softmax,
                 TopK, Transpose, Unary>;

std::string_view operator_name(const Operator& op);
/// The operator's name, or for a family such as Unary the member's: `conv`, `silu`, `max_pool`.
std::string operator_label(const Operator& op);
/// Whether any operator of our own has that label.
bool is_operator_label(std::string_view label);
Traits traits_of(const Operator& op);

/// Whether it is opaque, and no definition of it is registered.
bool is_undefined(const Operator& op);

/// Whether each output element is an input element, so that both can share a scale without loss.
bool keeps_scale(const Operator& op);

/// Whether the operator has an integer form of its own for such a first input, other than a
/// product's: see `evaluate_levels` in ops/common.h.
bool normalizes_levels(const Operator& op, const Type& input);

/// The same operator for operands with permuted axes, if it has such a form.
std::optional<Operator> reordered(const Operator& op, const Permutation& order);

/// The type of the result, before any choice to quantize it. Throws Invalid.
Type infer_type(const Operator& op, Types inputs, Layout layout);

/// `output` is the result's type. Counts the same in either layout.
int64_t count_macs(const Operator& op, Types inputs, const Type& output);

/// The operator's own `evaluate`: on NCHW, and with no conversion of quantized operands.
void evaluate_plain(const Operator& op, Inputs inputs, View output);

}  // namespace edgewise
