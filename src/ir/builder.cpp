#include "ir/builder.h"

#include "ir/emulator.h"

namespace edgewise {

ValueId Builder::add_value(Type type, std::optional<Tensor> constant) {
  graph.values.push_back({{}, std::move(type), std::move(constant), {}, {}});
  return static_cast<ValueId>(graph.values.size() - 1);
}

ValueId Builder::input(std::string name, Type type) {
  check_type(type);
  const ValueId id = add_value(std::move(type), std::nullopt);
  graph.values[id].name = std::move(name);
  graph.inputs.push_back(id);
  return id;
}

ValueId Builder::constant(Tensor tensor) {
  Type type = tensor.type();
  return add_value(std::move(type), std::move(tensor));
}

ValueId Builder::scalar(float value) { return constant(Tensor::floats({}, {&value, 1})); }

ValueId Builder::add_node(const Operator& op, std::vector<ValueId> inputs, const Type& type) {
  std::vector<Tensor> constants;
  for (const ValueId input : inputs) {
    if (const Tensor* tensor = graph.constant(input)) constants.push_back(*tensor);
  }
  const bool emulator_can_run = (graph.layout == Layout::nchw || !traits_of(op).spatial) &&
                                !std::holds_alternative<Opaque>(op);
  if (constants.size() == inputs.size() && emulator_can_run) {
    return constant(evaluate(op, constants, type));
  }
  const ValueId output = add_value(type, std::nullopt);
  graph.nodes.push_back({op, std::move(inputs), output, origin});
  return output;
}

ValueId Builder::add(const Operator& op, std::vector<ValueId> inputs) {
  const Type type = infer_type(op, graph.types(inputs), graph.layout);
  return add_node(op, std::move(inputs), type);
}

ValueId Builder::add(const Operator& op, std::vector<ValueId> inputs, const Type& storage) {
  const Type type = storage.with_shape(infer_type(op, graph.types(inputs), graph.layout).shape);
  return add_node(op, std::move(inputs), type);
}

ValueId Builder::unary(UnaryFunction function, ValueId x, float alpha, float beta) {
  return add(Unary{{function, alpha, beta}}, {x});
}

ValueId Builder::binary(BinaryFunction function, ValueId a, ValueId b) {
  return add(Binary{function}, {a, b});
}

ValueId Builder::reshape(ValueId x, const Shape& shape) {
  return shape == graph.shape(x) ? x : add(Reshape{shape}, {x}, type(x));
}

ValueId Builder::transpose(ValueId x, const Permutation& order) {
  return order == identity_order(shape(x).rank()) ? x : add(Transpose{order}, {x}, type(x));
}

ValueId Builder::slice(ValueId x, const Slice& slice) {
  const bool whole = slice.shape == shape(x) && slice.steps == Slice::whole(shape(x)).steps;
  return whole ? x : add(slice, {x}, type(x));
}

ValueId Builder::cast(ValueId x, DType to) { return type(x).dtype == to ? x : add(Cast{to}, {x}); }

}  // namespace edgewise
