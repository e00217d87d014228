#pragma once

#include "formats/onnx/write/draft.h"

// Each of our operators in terms of ONNX's, at the draft's opset. `out` is the result's type, and
// real numbers are floats. Attributes are given even at their defaults, which vendors' parsers
// often lack. A spelling throws Invalid if the opset has no means for it.

namespace edgewise::onnx_format {

// activations.cpp
Term spell(Draft& d, const Unary& op, const Terms& in, const Type& out);

// arithmetic.cpp
Term spell(Draft& d, const Binary& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Bitwise& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Cast& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Compare& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Select& op, const Terms& in, const Type& out);
/// Few opsets and runtimes compute on bytes. Gives them as int32, and anything else as it is.
Term widened(Draft& d, Term x);

// layers.cpp
Term spell(Draft& d, const Conv& op, const Terms& in, const Type& out);
Term spell(Draft& d, const ConvTranspose& op, const Terms& in, const Type& out);
Term spell(Draft& d, const MatMul& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Pool& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Recurrent& op, const Terms& in, const Type& out);
Term gemm(Draft& d, Term x, Term weights, Term bias);

// reductions.cpp
Term spell(Draft& d, const Gain& op, const Terms& in, const Type& out);
Term spell(Draft& d, const LayerNorm& op, const Terms& in, const Type& out);
Term spell(Draft& d, const PrefixScan& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Reduce& op, const Terms& in, const Type& out);
Term spell(Draft& d, const SelectDetections& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Softmax& op, const Terms& in, const Type& out);
Term spell(Draft& d, const TopK& op, const Terms& in, const Type& out);

// movement.cpp
Term spell(Draft& d, const Concat& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Expand& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Pad& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Reshape& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Shuffle& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Slice& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Transpose& op, const Terms& in, const Type& out);
Terms split_along(Draft& d, Term x, int64_t axis, const Ints& sizes);
Term expanded(Draft& d, Term x, const Shape& shape);

// indexing.cpp
Term spell(Draft& d, const Gather& op, const Terms& in, const Type& out);
Term spell(Draft& d, const GatherElements& op, const Terms& in, const Type& out);
Term spell(Draft& d, const GatherSlices& op, const Terms& in, const Type& out);
Term spell(Draft& d, const Lookup& op, const Terms& in, const Type& out);
Term spell(Draft& d, const ScatterElements& op, const Terms& in, const Type& out);
Term spell(Draft& d, const ScatterSlices& op, const Terms& in, const Type& out);

// grid_sample.cpp
Term spell(Draft& d, const GridSample& op, const Terms& in, const Type& out);

// sampling.cpp
Term spell(Draft& d, const Resize& op, const Terms& in, const Type& out);
Term spell(Draft& d, const RoiAlign& op, const Terms& in, const Type& out);
Term spell(Draft& d, const RoiPool& op, const Terms& in, const Type& out);

// quantized.cpp
Term quantize_linear(Draft& d, Term x, const Quantization& levels, DType stored = DType::uint8);
Term dequantize_linear(Draft& d, Term integers, const Quantization& levels);

/// Only the user's file can say what it is: see copied_nodes.h.
inline Term spell(Draft& /*d*/, const Opaque& op, const Terms& /*in*/, const Type& /*out*/) {
  reject(op.why());
}

}  // namespace edgewise::onnx_format
