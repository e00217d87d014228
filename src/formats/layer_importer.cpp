#include "formats/layer_importer.h"

#include "base/ceilings.h"
#include "onnx_ops/converters.h"

namespace edgewise {

void LayerImporter::bind(const std::string& name, ValueId id) {
  values_[name] = id;
  std::string& own = b.graph.values[id].name;
  if (own.empty()) own = name;
  if (own != name) result_.aliases[name] = own;
  result_.facts.try_emplace(name, b.graph, id);
}

void LayerImporter::add_inputs(std::span<const DeclaredInput> inputs, const GivenInputs& given,
                               Reporter& reporter) {
  for (const Port& port : resolve_inputs(inputs, given, reporter)) {
    bind(port.name, add_input(b, result_.model.description, port, DType::float32, given));
  }
  b.limit_folding();
}

void LayerImporter::add(const SourceNode& node, std::string_view type, std::string_view help,
                        FunctionRef<std::vector<ValueId>(std::vector<ValueId>)> convert) {
  result_.nodes.push_back(node);
  require_within(Ceiling::nodes, std::ssize(b.graph.nodes), "the model has too many nodes");
  const auto fail = [&](std::string_view code, const Invalid& cause) {
    errors_.push_back({Severity::error,
                       std::string(code),
                       cat("cannot convert the ", type, " layer: ", cause.what()),
                       {node.name},
                       std::string(help)});
  };
  try {
    std::vector<ValueId> inputs;
    for (const std::string& name : node.inputs) {
      if (!values_.contains(name) && !errors_.empty()) return;
      require(values_.contains(name), "nothing before it gives `", name, "`");
      inputs.push_back(values_.at(name));
    }
    b.origin.sources = {node.name};
    const std::vector<ValueId> outputs = convert(std::move(inputs));
    require(outputs.size() >= node.outputs.size(), "it gives only ",
            counted(outputs.size(), "tensor"));
    for (size_t index = 0; index < node.outputs.size(); ++index) {
      bind(node.outputs[index], outputs[index]);
    }
  } catch (const onnx_format::Unsupported& cause) {
    fail("unsupported-operator"_code, cause);
  } catch (const Invalid& cause) {
    fail("invalid-node"_code, cause);
  } catch (const Error& error) {
    throw error.at_node(node.name);
  }
}

Import LayerImporter::finish(std::span<const std::string> outputs) {
  if (!errors_.empty()) throw ImportFailure(std::move(errors_), std::move(result_.facts));
  require(!outputs.empty() && !b.graph.inputs.empty(), "it has no inputs or no outputs");
  for (const std::string& name : outputs) {
    require(values_.contains(name), "nothing gives the output `", name, "`");
    const ValueId id = b.graph.outputs.emplace_back(values_.at(name));
    result_.model.description.outputs.push_back({name, b.shape(id), cat(b.type(id).dtype), {}, {}});
  }
  result_.model.graph = pruned(std::move(b.graph));
  return std::move(result_);
}

std::vector<ValueId> LayerImporter::onnx_outputs(std::string_view op_type,
                                                 std::vector<ValueId> inputs,
                                                 onnx_format::Attributes attributes, size_t count) {
  const onnx_format::FileNode node{{},
                                   std::string(op_type),
                                   std::vector<std::string>(inputs.size(), "an input"),
                                   std::vector<std::string>(count, "an output"),
                                   std::move(attributes)};
  onnx_format::Conversion c{b, node, 13, {inputs.begin(), inputs.end()}, {}};
  const ValueId first = onnx_format::converters().at(op_type)(c);
  return c.outputs.empty() ? std::vector{first} : c.outputs;
}

ValueId LayerImporter::weights(const Tensor& stored, const Shape& shape) {
  check_shape(shape);
  require(stored.elements() == shape.product(), "it has ", counted(stored.elements(), "weight"),
          " where the shape ", shape, " needs ", shape.product());
  b.allow_folding_of(stored.elements());
  return b.constant(stored.converted(DType::float32).reshaped(shape));
}

}  // namespace edgewise
