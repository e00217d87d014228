#include "formats/skeleton.h"

#include <cstring>

#include "base/reflect.h"
#include "formats/file_kind.h"
#include "formats/onnx/file.h"
#include "formats/onnx/order.h"
#include "formats/tflite/file.h"
#include "onnx_ops/element_type.h"

namespace edgewise {
namespace {

using onnx_format::longest_small_list;

template <class Sizes>
std::vector<std::string> as_words(const Sizes& sizes) {
  std::vector<std::string> words(sizes.end() - sizes.begin());
  std::transform(sizes.begin(), sizes.end(), words.begin(), [](int64_t size) { return cat(size); });
  return words;
}

std::optional<std::vector<int64_t>> small_values(const Tensor& tensor) {
  if (tensor.type().dtype != DType::int64 || tensor.elements() > longest_small_list) return {};
  const std::span<const int64_t> values = tensor.values<int64_t>();
  return std::vector(values.begin(), values.end());
}

std::vector<Skeleton::Node> nodes_of(const onnx_format::Body& body);

Document without_weights(const onnx_format::Attribute& attribute) {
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

std::vector<Skeleton::Node> nodes_of(const onnx_format::Body& body) {
  std::vector<Skeleton::Node> nodes;
  for (const onnx_format::FileNode& node : body.nodes) {
    Document attributes(Document::Map{});
    for (const auto& [name, value] : node.attributes) attributes.add(name, without_weights(value));
    nodes.push_back({node.name, node.op_type, node.inputs, node.outputs, std::move(attributes)});
  }
  return nodes;
}

Skeleton::Tensor tensor_of(const onnx_format::FileValue& value) {
  const auto element = onnx_format::element_type(value.element_type);
  Skeleton::Tensor tensor{
      value.name, element ? std::string(element->name) : cat("type ", value.element_type), {}};
  if (!value.shape) return tensor;
  tensor.shape.emplace();
  for (const auto& [size, symbol] : *value.shape) {
    tensor.shape->push_back(size ? cat(*size) : symbol.empty() ? "?" : symbol);
  }
  return tensor;
}

Skeleton skeleton_of(onnx_format::File file) {
  onnx_format::make_names_unique(file.body.nodes);
  Skeleton skeleton{file.opset, {}, file.body.outputs, nodes_of(file.body), {}};
  try {
    onnx_format::put_in_running_order(file.body);
    skeleton.nodes = nodes_of(file.body);
  } catch (const Invalid&) {
    // The file's own order then shows the fault.
  }
  for (const onnx_format::FileValue& input : file.inputs) {
    skeleton.inputs.push_back(input.name);
    skeleton.tensors.push_back(tensor_of(input));
  }
  for (const auto& [name, value] : std::map(file.declared.begin(), file.declared.end())) {
    Skeleton::Tensor& tensor = skeleton.tensors.emplace_back(tensor_of(value));
    const auto given = file.initializers.find(name);
    tensor.constant = given != file.initializers.end();
    if (tensor.constant && given->second) tensor.values = small_values(*given->second);
  }
  return skeleton;
}

Skeleton skeleton_of(const tflite_format::File& file) {
  const auto names_of = [&](const std::vector<tflite_format::TensorId>& ids) {
    std::vector<std::string> list;
    list.reserve(ids.size());
    for (const tflite_format::TensorId id : ids) {
      list.push_back(id == tflite_format::omitted ? "" : file.tensors[id].name);
    }
    return list;
  };
  Skeleton skeleton{{}, names_of(file.inputs), names_of(file.outputs), {}, {}};
  for (const tflite_format::FileTensor& tensor : file.tensors) {
    skeleton.tensors.push_back(
        {tensor.name, cat(tensor.type), as_words(tensor.shape), !tensor.data.empty()});
    const auto count = static_cast<int64_t>(tensor.data.size() / sizeof(int32_t));
    if (tensor.type == tflite_format::ElementType::int32 && tensor.scales.empty() && count > 0 &&
        count <= longest_small_list) {
      std::vector<int32_t> values(count);
      std::memcpy(values.data(), tensor.data.data(), count * sizeof(int32_t));
      skeleton.tensors.back().values.emplace(values.begin(), values.end());
    }
  }
  for (const tflite_format::FileNode& node : file.nodes) {
    skeleton.nodes.push_back(
        {node.name, node.op_type, names_of(node.inputs), names_of(node.outputs), {}});
  }
  return skeleton;
}

}  // namespace

Skeleton skeleton_of(std::string_view model) {
  return is_tflite(model) ? skeleton_of(tflite_format::parse_file(model))
                          : skeleton_of(onnx_format::parse_file(model, {}));
}

Document attributes_of(const Operator& op) {
  if (std::holds_alternative<Opaque>(op)) return {};  // They may hold weights.
  return std::visit([](const auto& own) { return to_document(own); }, op);
}

Skeleton skeleton_of(const Graph& graph) {
  Skeleton skeleton;
  for (const Value& value : graph.values) {
    skeleton.tensors.push_back({cat(value.name, "#", skeleton.tensors.size()),
                                cat(value.type.dtype), as_words(value.type.shape),
                                value.constant.has_value()});
  }
  const auto names_of = [&](std::span<const ValueId> ids) {
    std::vector<std::string> list;
    list.reserve(ids.size());
    for (const ValueId id : ids) list.push_back(skeleton.tensors[id].name);
    return list;
  };
  skeleton.inputs = names_of(graph.inputs);
  skeleton.outputs = names_of(graph.outputs);
  for (const Node& node : graph.nodes) {
    const std::vector<std::string>& sources = node.origin.sources;
    skeleton.nodes.push_back(
        {cat(sources.empty() ? "" : sources.front(), "#", skeleton.nodes.size()),
         operator_label(node.op), names_of(node.inputs), names_of({&node.output, 1}),
         attributes_of(node.op)});
  }
  return skeleton;
}

}  // namespace edgewise
