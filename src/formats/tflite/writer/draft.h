#pragma once

#include <map>

#include "formats/tflite/file.h"
#include "formats/tflite/forms.h"
#include "ir/levels.h"

namespace edgewise::tflite_format {

/// How the file stores a value of a graph: our uint8 levels become int8 ones, 128 lower.
Type file_type(const Type& type);
Type file_type(const Levels& levels);

/// The most axes that LiteRT's kernels take, but for its transpose.
inline constexpr int most_axes = 5;

struct DraftTensor {
  std::string name;
  Type type;                   ///< As in the file, so any integer type may have scales.
  std::optional<Tensor> data;  ///< A constant's elements, without their scales.
  int32_t quantized_axis = 0;
  std::optional<size_t> producer;
};

struct Settings {
  using Field = std::variant<bool, int32_t, float, Border, Activation>;

  Options kind = Options::none;
  std::map<int, Field> fields = {};
};

struct DraftNode {
  std::string_view builtin;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;
  Settings options;
};

/// A TFLite graph that is being written. Nodes that no output needs are left out in the end, so a
/// step that undoes another may simply go around it.
class Draft {
 public:
  std::vector<DraftTensor> tensors;
  std::vector<DraftNode> nodes;
  std::vector<TensorId> inputs;
  std::vector<TensorId> outputs;

  // By value, because adding to the draft moves its tensors.
  Type type(TensorId id) const { return tensors[id].type; }
  Shape shape(TensorId id) const { return tensors[id].type.shape; }
  /// The node that gives `id` if it is such a one, or else null.
  const DraftNode* made_by(TensorId id, std::string_view builtin) const;

  TensorId variable(Type type);
  /// Stored as `file_type` says.
  TensorId constant(const Tensor& tensor);
  TensorId number(float value);
  /// As int32, which every operator takes for its sizes and axes.
  TensorId integers(const Shape& shape, std::span<const int64_t> values);
  TensorId integers(const PerAxis& values);

  TensorId add(std::string_view builtin, std::vector<TensorId> operands, Type result,
               Settings options = {});
  /// An elementwise operator whose result is stored as its first operand is.
  TensorId map(std::string_view builtin, TensorId x);
  TensorId map(std::string_view builtin, TensorId a, TensorId b);
  /// Likewise, with the result stored as `storage` is.
  TensorId combine(std::string_view builtin, TensorId a, TensorId b, const Type& storage);

  // These add nothing where nothing would change, and work out constants at once.

  /// The same real numbers, rounded to `storage` if that is quantized.
  TensorId stored_as(TensorId x, const Type& storage);
  TensorId reals(TensorId x) { return stored_as(x, Type{}); }
  TensorId cast(TensorId x, DType to);
  TensorId reshape(TensorId x, const Shape& shape);
  TensorId transpose(TensorId x, const Permutation& order);
  TensorId slice(TensorId x, const Slice& slice);
  TensorId pad(TensorId x, const PerAxis& before, const PerAxis& after, float value);
  /// The elements at `positions` along one axis.
  TensorId pick(TensorId x, int axis, const Integers& positions);

 private:
  TensorId folded(const Operator& op, TensorId x, const Shape& shape);
  TensorId convert_constant(TensorId x, const Type& storage);
  /// `x`, or what it was converted from without loss.
  TensorId original(TensorId x) const;

  std::map<TensorId, std::vector<TensorId>> conversions_;
  std::map<TensorId, std::pair<TensorId, Permutation>> transposed_from_;
};

/// The bytes of the file. Activations are fused into the operators before them.
std::string finish(Draft draft);

/// The oldest version of the node's operator that has all that the node uses. A runtime that is
/// older than that refuses the file, where it might otherwise compute something else.
int32_t operator_version(const Draft& draft, const DraftNode& node);

}  // namespace edgewise::tflite_format
