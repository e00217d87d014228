#pragma once

#include "formats/tflite/forms.h"
#include "formats/tflite/schema.h"
#include "formats/tflite/tensors.h"

namespace edgewise::tflite_format {

using onnx_format::normalized_axis;
using onnx_format::small_integer;

/// What a converter sees of one node. Every accessor throws Invalid where the file is wrong.
class Conversion {
 public:
  Builder& b;
  const File& file;
  Values& values;
  const FileNode& node;
  std::vector<ValueId> outputs = {};
  size_t first_added = b.graph.nodes.size();  ///< Where this node's part of the graph begins.
  bool is_rounded = false;                    ///< The converter has called `rounded` itself.

  bool has_input(size_t index) const {
    return index < node.inputs.size() && node.inputs[index] != omitted;
  }
  const FileTensor& input_tensor(size_t index) const;
  const FileTensor& output_tensor(size_t index = 0) const;

  /// Real numbers, if the tensor is quantized.
  ValueId input(size_t index) const;
  /// For an operator that is defined here on real numbers alone.
  ValueId float_input(size_t index = 0) const;
  std::vector<ValueId> all_inputs() const;
  Shape shape(size_t index) const { return b.shape(input(index)); }

  /// These throw Unsupported for an input that is computed at run time.
  Tensor constant(size_t index) const;
  Integers integers(size_t index) const;
  PerAxis per_axis(size_t index) const;
  int64_t integer(size_t index) const;

  /// Absent if the node has options of another kind.
  Table options(Options kind) const;

  /// The weights and the bias of a layer, as real numbers. `data` is the index of what it reads.
  ValueId weights(size_t data, size_t index) const;
  ValueId bias(size_t data, size_t weights, size_t index, int64_t filters) const;

  /// One number, of the same type as `like`.
  ValueId scalar_like(ValueId like, float value) const;
  /// Whole numbers that are known now, in the type of the node's output.
  ValueId known_result(const Shape& shape, const Integers& numbers) const;
  ValueId activated(ValueId x, Activation activation) const;
  /// Moved to the levels of an output, if it has any and `x` may be off them.
  ValueId rounded(ValueId x, size_t output = 0) const;

 private:
  bool only_moves_data_on(const Levels& levels) const;
};

/// `shape` with an axis of size 1 put in at `axis`, or with that axis taken out.
Shape with_axis(const Shape& shape, int axis);
Shape without_axis(const Shape& shape, int axis);

/// Gives the first output. A converter with more fills `Conversion::outputs` too.
using Converter = ValueId (*)(Conversion&);
using Converters = std::map<std::string_view, Converter>;

}  // namespace edgewise::tflite_format
