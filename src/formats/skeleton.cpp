#include "formats/skeleton.h"

#include <cstring>

#include "base/reflect.h"
#include "formats/file_kind.h"
#include "formats/tflite/file.h"

namespace edgewise {
namespace {

constexpr int64_t longest_list = 8;

Document skeleton_of(const Tensor& tensor) {
  Document json;
  const DType dtype = tensor.type().dtype;
  put(json, "dtype", dtype);
  put(json, "shape", tensor.shape());
  if (dtype == DType::int64 && tensor.elements() <= longest_list) {
    const std::span<const int64_t> values = tensor.values<int64_t>();
    put(json, "values", std::vector(values.begin(), values.end()));
  }
  return json;
}

Document skeleton_of(const onnx_format::Body& body);

Document skeleton_of(const onnx_format::Attribute& attribute) {
  return std::visit(
      [&]<class Kind>(const Kind& value) {
        if constexpr (std::is_same_v<Kind, std::monostate>) {
          return Document();
        } else if constexpr (std::is_same_v<Kind, Tensor>) {
          return skeleton_of(value);
        } else if constexpr (requires { value->nodes; }) {
          return skeleton_of(*value);
        } else if constexpr (std::is_same_v<Kind, std::vector<float>>) {
          return Document(counted(value.size(), "float"));
        } else {
          return to_document(value);
        }
      },
      attribute);
}

Document skeleton_of(const onnx_format::Body& body) {
  Document::List nodes;
  for (const onnx_format::FileNode& node : body.nodes) {
    Document& json = nodes.emplace_back();
    put(json, "name", node.name);
    put(json, "operator", node.op_type);
    put(json, "inputs", node.inputs);
    put(json, "outputs", node.outputs);
    Document attributes;
    for (const auto& [name, value] : node.attributes) attributes.add(name, skeleton_of(value));
    json.add("attributes", std::move(attributes));
  }
  Document json;
  json.add("nodes", Document(std::move(nodes)));
  put(json, "outputs", body.outputs);
  return json;
}

Document skeleton_of(const onnx_format::File& file) {
  Document json = skeleton_of(file.body);
  put(json, "opset", file.opset);
  Document inputs;
  for (const onnx_format::FileValue& input : file.inputs) {
    std::vector<std::string> axes;
    for (const Dimension& axis : input.shape.value_or(std::vector<Dimension>())) {
      axes.push_back(axis.size ? cat(*axis.size) : axis.symbol);
    }
    Document own;
    put(own, "element_type", input.element_type);
    put(own, "shape", axes);
    inputs.add(input.name, std::move(own));
  }
  Document constants;
  for (const auto& [name, tensor] : file.initializers) {
    constants.add(name, tensor ? skeleton_of(*tensor) : Document());
  }
  return json.add("inputs", std::move(inputs)).add("constants", std::move(constants));
}

Document skeleton_of(const tflite_format::File& file) {
  Document::List tensors;
  for (const tflite_format::FileTensor& tensor : file.tensors) {
    Document& json = tensors.emplace_back();
    put(json, "name", tensor.name);
    put(json, "dtype", tensor.type);
    put(json, "shape", tensor.shape);
    put(json, "constant", !tensor.data.empty());
    put(json, "scales", std::ssize(tensor.scales));
    std::vector<int32_t> values(tensor.data.size() / sizeof(int32_t));
    if (tensor.type == tflite_format::ElementType::int32 && tensor.scales.empty() &&
        !values.empty() && std::ssize(values) <= longest_list) {
      std::memcpy(values.data(), tensor.data.data(), values.size() * sizeof(int32_t));
      put(json, "values", values);
    }
  }
  Document::List nodes;
  for (const tflite_format::FileNode& node : file.nodes) {
    Document& json = nodes.emplace_back();
    put(json, "operator", node.op_type);
    put(json, "inputs", node.inputs);
    put(json, "outputs", node.outputs);
  }
  Document json;
  put(json, "inputs", file.inputs);
  put(json, "outputs", file.outputs);
  return json.add("nodes", Document(std::move(nodes))).add("tensors", Document(std::move(tensors)));
}

}  // namespace

Document skeleton_of(std::string_view model, onnx_format::ExternalReader external) {
  return is_tflite(model) ? skeleton_of(tflite_format::parse_file(model))
                          : skeleton_of(onnx_format::parse_file(model, external));
}

}  // namespace edgewise
