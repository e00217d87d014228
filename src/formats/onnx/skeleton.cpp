#include "formats/onnx/format.h"
#include "formats/onnx/order.h"
#include "onnx_ops/element_type.h"

namespace edgewise::onnx_format {
namespace {

std::optional<std::vector<int64_t>> small_values(const Tensor& tensor) {
  if (tensor.type().dtype != DType::int64 || tensor.elements() > longest_small_list) return {};
  const std::span<const int64_t> values = tensor.values<int64_t>();
  return std::vector(values.begin(), values.end());
}

std::vector<Skeleton::Node> nodes_of(const Body& body);

Document without_weights(const Attribute& attribute) {
  return std::visit(
      [&]<class Kind>(const Kind& value) {
        if constexpr (std::is_same_v<Kind, std::monostate>) {
          return Document();
        } else if constexpr (std::is_same_v<Kind, Tensor>) {
          const auto values = small_values(value);
          return values ? to_document(values) : Document(cat(value.type().dtype, value.shape()));
        } else if constexpr (requires { value->nodes; }) {
          return to_document(nodes_of(*value));
        } else if constexpr (std::is_same_v<Kind, std::vector<float>>) {
          return Document(counted(value.size(), "float"));
        } else {
          return to_document(value);
        }
      },
      attribute);
}

std::vector<Skeleton::Node> nodes_of(const Body& body) {
  std::vector<Skeleton::Node> nodes;
  for (const FileNode& node : body.nodes) {
    Document attributes(Document::Map{});
    for (const auto& [name, value] : node.attributes) attributes.add(name, without_weights(value));
    nodes.push_back({node.name, node.op_type, node.inputs, node.outputs, std::move(attributes)});
  }
  return nodes;
}

Skeleton::Tensor tensor_of(const FileValue& value) {
  const auto element = element_type(value.element_type);
  return declared_tensor({value.name,
                          element ? std::string(element->name) : cat("type ", value.element_type),
                          value.shape});
}

}  // namespace

Skeleton skeleton(std::string_view model) {
  File file = parse_file(model, {});
  make_names_unique(file.body.nodes);
  Skeleton result{file.opset, {}, file.body.outputs, nodes_of(file.body), {}};
  try {
    put_in_running_order(file.body);
    result.nodes = nodes_of(file.body);
  } catch (const Invalid&) {
    // The file's own order then shows the fault.
  }
  for (const FileValue& input : file.inputs) {
    result.inputs.push_back(input.name);
    result.tensors.push_back(tensor_of(input));
  }
  for (const auto& [name, value] : std::map(file.declared.begin(), file.declared.end())) {
    Skeleton::Tensor& tensor = result.tensors.emplace_back(tensor_of(value));
    const auto given = file.initializers.find(name);
    tensor.constant = given != file.initializers.end();
    if (tensor.constant && given->second) tensor.values = small_values(*given->second);
  }
  return result;
}

}  // namespace edgewise::onnx_format
