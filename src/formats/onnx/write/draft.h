#pragma once

#include "ir/onnx_node.h"
#include "ir/operator.h"

// An ONNX graph while it is being spelled. Its tensors are numbered, and get their names last.

namespace edgewise::onnx_format {

/// An index into Draft::tensors.
using Term = int32_t;
using Terms = std::vector<Term>;
/// An optional input or output that is left out.
inline constexpr Term omitted = -1;

using Attributes = decltype(FileNode::attributes);
using Ints = std::vector<int64_t>;

inline Ints ints(const PerAxis& values) { return {values.begin(), values.end()}; }
inline int64_t flag(bool value) { return value ? 1 : 0; }

struct DraftTensor {
  std::optional<Type> type;  ///< Unknown for the results of some nodes that are only copied.
  std::optional<Tensor> constant = {};
  std::string name = {};              ///< The user's, if any.
  std::optional<Term> reshapes = {};  ///< The tensor that it is in another shape.
  Terms parts = {};  ///< A recurrent layer's outputs, which we join along axis 0 into this one.
};

struct DraftNode {
  std::string op_type;
  Terms inputs;
  Terms outputs;
  Attributes attributes;
  std::vector<std::string> sources;           ///< The user's nodes whose work it does.
  bool is_principal = false;                  ///< It may take the name of the last of them.
  std::map<std::string, Term> captures = {};  ///< What its subgraphs read from around them.
};

class Draft {
 public:
  explicit Draft(int64_t version) : opset(version) {}

  Term add(DraftTensor tensor);
  /// Of a quantized tensor, the bare integers.
  Term constant(const Tensor& tensor);
  Term scalar(float value, DType dtype = DType::float32);
  Term list(const Ints& values);

  Type type(Term x) const { return *tensors[x].type; }
  Shape shape(Term x) const { return type(x).shape; }
  DType dtype(Term x) const { return type(x).dtype; }

  /// Adds an ONNX node.
  Terms emit_several(std::string op_type, Terms inputs, Types results, Attributes attributes);
  Term emit(std::string op_type, Terms inputs, const Type& result, Attributes attributes = {});
  /// The same for a result of the first input's type.
  Term map(std::string op_type, Terms inputs, Attributes attributes = {});
  /// Gives a node `values` as its next input from the opset `since` on, and before as an attribute.
  void pass(const std::string& name, const Ints& values, int64_t since, Terms& inputs,
            Attributes& attributes);
  /// Throws Invalid if the opset is older than `since`.
  void require_opset(int64_t since, std::string_view what) const;

  /// Spells one of our operators, so that others can be spelled in terms of it. Folds constants.
  Term apply(const Operator& op, const Terms& inputs);
  Term unary(UnaryFunction function, Term x) { return apply(Unary{{function}}, {x}); }
  Term binary(BinaryFunction function, Term a, Term b) { return apply(Binary{function}, {a, b}); }
  Term with_number(BinaryFunction function, Term a, float b) {
    return binary(function, a, scalar(b, dtype(a)));
  }
  Term less(Term a, Term b) { return apply(Compare{Comparison::less}, {a, b}); }
  Term cast(Term x, DType to) { return apply(Cast{to}, {x}); }
  Term reshape(Term x, const Shape& to) { return apply(Reshape{to}, {x}); }
  Term transpose(Term x, const Permutation& order) { return apply(Transpose{order}, {x}); }
  Term slice(Term x, int64_t axis, int64_t start, int64_t count) {
    return apply(Slice::whole(shape(x)).along(axis, start, count), {x});
  }

  int64_t opset;
  std::vector<DraftTensor> tensors;
  std::vector<DraftNode> nodes;
  std::vector<std::string> sources;  ///< Given to the nodes that are added.
};

}  // namespace edgewise::onnx_format
