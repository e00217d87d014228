#pragma once

#include "formats/tflite/tensors.h"
#include "formats/tflite/writer/draft.h"

namespace edgewise::tflite_format {

/// What a speller sees of one node.
struct Spelling {
  Draft& d;
  std::vector<TensorId> inputs;
  /// The file's type for the output. A speller may give the same numbers in another storage.
  Type result;

  Shape shape(size_t index = 0) const { return d.shape(inputs[index]); }
  TensorId reals(size_t index = 0) const { return d.reals(inputs[index]); }
  /// Whether the output and all computed inputs are quantized, so that an integer kernel may do.
  bool is_integer() const {
    return result.is_quantized() && std::ranges::all_of(inputs, [&](TensorId id) {
             return d.tensors[id].data || d.type(id).is_quantized();
           });
  }
  /// The first input and the result's type: as they are for an integer kernel, and else float.
  TensorId operand() const { return is_integer() ? inputs[0] : reals(); }
  Type storage() const { return is_integer() ? result : Type::float32(result.shape); }
};

// Each gives the node's output, or throws Unsupported.

TensorId spell(const Binary& op, const Spelling& s);
TensorId spell(const Bitwise& op, const Spelling& s);
TensorId spell(const Cast& op, const Spelling& s);
TensorId spell(const Compare& op, const Spelling& s);
TensorId spell(const Select& op, const Spelling& s);
TensorId spell(const Unary& op, const Spelling& s);

TensorId spell(const Conv& op, const Spelling& s);
TensorId spell(const ConvTranspose& op, const Spelling& s);
TensorId spell(const Pool& op, const Spelling& s);
TensorId spell(const Resize& op, const Spelling& s);

TensorId spell(const Gain& op, const Spelling& s);
TensorId spell(const LayerNorm& op, const Spelling& s);
TensorId spell(const MatMul& op, const Spelling& s);
TensorId spell(const PrefixScan& op, const Spelling& s);
TensorId spell(const Reduce& op, const Spelling& s);
TensorId spell(const Softmax& op, const Spelling& s);
TensorId spell(const TopK& op, const Spelling& s);

TensorId spell(const Concat& op, const Spelling& s);
TensorId spell(const Expand& op, const Spelling& s);
TensorId spell(const Gather& op, const Spelling& s);
TensorId spell(const GatherElements& op, const Spelling& s);
TensorId spell(const GatherSlices& op, const Spelling& s);
TensorId spell(const Pad& op, const Spelling& s);
TensorId spell(const Reshape& op, const Spelling& s);
TensorId spell(const ScatterElements& op, const Spelling& s);
TensorId spell(const ScatterSlices& op, const Spelling& s);
TensorId spell(const Slice& op, const Spelling& s);
TensorId spell(const Transpose& op, const Spelling& s);

/// `builtin` over `axes`, which stay with size 1.
TensorId reduced(Draft& d, std::string_view builtin, TensorId x, const PerAxis& axes,
                 const Type& storage);

}  // namespace edgewise::tflite_format
