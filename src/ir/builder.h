#pragma once

#include "ir/graph.h"

namespace edgewise {

/// Appends to a graph, inferring types. A node whose inputs are all constant is evaluated on the
/// spot, so constant folding needs no pass and shapes computed by the graph are known at once.
class Builder {
 public:
  Graph graph;
  Origin origin;  ///< Given to each node that is added.

  ValueId input(std::string name, Type type);
  ValueId constant(Tensor tensor);
  ValueId scalar(float value);

  /// Throws Invalid if the operator cannot take these inputs.
  ValueId add(const Operator& op, std::vector<ValueId> inputs);
  /// As above, with the result stored as `storage` is, whatever that one's shape.
  ValueId add(const Operator& op, std::vector<ValueId> inputs, const Type& storage);

  /// A node for each output of a registered operator. `inputs` are those that are given.
  std::vector<ValueId> add_custom(const std::string& op_type, const CustomCall& call,
                                  std::vector<ValueId> inputs);

  /// From here on, folding more than Ceiling::folding allows throws an Error.
  void limit_folding();
  /// Adds to that for weights that a file has brought, which may be cast, scaled and turned.
  void allow_folding_of(int64_t elements);

  ValueId unary(UnaryFunction function, ValueId x, float alpha = 0, float beta = 0);
  ValueId binary(BinaryFunction function, ValueId a, ValueId b);

  // These add nothing where nothing would change, and keep the input's quantization.
  ValueId reshape(ValueId x, const Shape& shape);
  ValueId transpose(ValueId x, const Permutation& order);
  ValueId slice(ValueId x, const Slice& slice);
  ValueId cast(ValueId x, DType to);

  // By value, because adding to the graph moves its values.
  Type type(ValueId id) const { return graph.type(id); }
  Shape shape(ValueId id) const { return graph.shape(id); }

 private:
  ValueId add_value(Type type, std::optional<Tensor> constant);
  ValueId add_node(const Operator& op, std::vector<ValueId> inputs, const Type& type);

  std::optional<int64_t> folded_;  ///< Steps beyond what the weights allow.
};

}  // namespace edgewise
