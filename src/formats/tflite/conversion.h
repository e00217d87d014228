#pragma once

#include "formats/tflite/tensors.h"

namespace edgewise::tflite_format {

/// The kinds of option table that hold fields, by their tags in the file.
enum class Options : uint8_t {
  conv = 1,
  depthwise_conv = 2,
  pool = 5,
  fully_connected = 8,
  softmax = 9,
  concatenation = 10,
  add = 11,
  l2_norm = 12,
  local_response_norm = 13,
  resize_bilinear = 15,
  reshape = 17,
  space_to_depth = 19,
  mul = 21,
  gather = 23,
  reducer = 27,
  sub = 28,
  div = 29,
  squeeze = 30,
  strided_slice = 32,
  transpose_conv = 49,
  pack = 59,
  one_hot = 61,
  unpack = 64,
  resize_nearest = 74,
  leaky_relu = 75,
  mirror_pad = 77,
  depth_to_space = 94,
  batch_matmul = 101,
  cumsum = 102,
  gelu = 116
};

/// What many operators apply to their result.
enum class Activation : uint8_t { none, relu, relu_n1_to_1, relu6, tanh };

using Integers = std::vector<int64_t>;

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

/// Counts a negative axis from the end.
int normalized_axis(int64_t axis, int rank);

/// Narrows a size or step from the file.
int32_t small_integer(int64_t value);

/// `shape` with an axis of size 1 put in at `axis`, or with that axis taken out.
Shape with_axis(const Shape& shape, int axis);
Shape without_axis(const Shape& shape, int axis);

/// Gives the first output. A converter with more fills `Conversion::outputs` too.
using Converter = ValueId (*)(Conversion&);
using Converters = std::map<std::string_view, Converter>;

}  // namespace edgewise::tflite_format
