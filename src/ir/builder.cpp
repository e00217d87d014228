#include "ir/builder.h"

#include "base/supervisor.h"
#include "ir/emulator.h"

namespace edgewise {

namespace {

/// About how many times the plain evaluation touches an element.
int64_t steps_of(const Operator& op, Types inputs, const Type& output) {
  const auto* pool = std::get_if<Pool>(&op);
  const auto window = static_cast<double>(pool != nullptr ? pool->window.taps() : 1);
  constexpr double plenty = 1e17;
  const double steps = static_cast<double>(output.elements()) * window +
                       static_cast<double>(count_macs(op, inputs, output));
  // These read only what they give.
  const bool picks = traits_of(op).moves_data;
  return static_cast<int64_t>(std::min(steps, plenty)) + (picks ? 0 : inputs[0].elements());
}

}  // namespace

void Builder::limit_folding() { folded_ = 0; }

void Builder::allow_folding_of(int64_t elements) {
  constexpr int64_t steps_for_each = 32;
  if (folded_) *folded_ -= steps_for_each * elements;
}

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
  stop_if_cancelled();
  std::vector<Tensor> constants;
  for (const ValueId input : inputs) {
    if (const Tensor* tensor = graph.constant(input)) constants.push_back(*tensor);
  }
  const bool emulator_can_run =
      (graph.layout == Layout::nchw || !traits_of(op).spatial) && !is_undefined(op);
  if (constants.size() == inputs.size() && emulator_can_run) {
    if (folded_) {
      *folded_ += steps_of(op, graph.types(inputs), type);
      require_within(Ceiling::folding, *folded_, "folding its constants takes ", *folded_,
                     " steps or more");
    }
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

std::vector<ValueId> Builder::add_custom(const std::string& op_type, const CustomCall& call,
                                         std::vector<ValueId> inputs) {
  if (inputs.empty()) inputs.push_back(scalar(0));  // Every node has an input.
  std::vector<ConstView> known;
  known.reserve(inputs.size());
  for (const ValueId id : inputs) {
    const Tensor* tensor = graph.constant(id);
    known.push_back(tensor != nullptr ? tensor->view() : ConstView(graph.type(id), nullptr));
  }
  std::vector<ValueId> outputs;
  for (const Type& type : infer_custom(op_type, call, known)) {
    const auto index = static_cast<int32_t>(outputs.size());
    outputs.push_back(add(Opaque{op_type, index, type.dtype, type.shape, {}, call}, inputs));
  }
  return outputs;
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
