#include "formats/onnx/write/encode.h"

#include <onnx/onnx_pb.h>

#include <set>

#include "base/version.h"
#include "formats/onnx/scopes.h"
#include "formats/protobuf.h"
#include "tensor/nibbles.h"

namespace edgewise::onnx_format {
namespace {

using Proto = onnx::AttributeProto;
using Domains = std::set<std::string>;

/// Version 3 would need the weights listed among the inputs.
int64_t lowest_ir_version(int64_t opset) {
  constexpr std::array first_opsets{10, 11, 12, 15, 19, 21, 23, 24, 25};
  return 4 + std::ranges::count_if(first_opsets, [&](int64_t first) { return first <= opset; });
}

void put_tensor(const Tensor& tensor, onnx::TensorProto& proto) {
  proto.set_data_type(static_cast<int32_t>(element_code(tensor.type().dtype)));
  for (const int64_t size : tensor.shape()) proto.add_dims(size);
  proto.set_raw_data(tensor.type().dtype == DType::int4 ? packed_nibbles(tensor)
                                                        : std::string(tensor.bytes()));
}

/// A Pad's sizes are listed as numbers: rknn-toolkit2 writes into them, and fails on raw bytes.
void put_initializers(const Contents& contents, onnx::GraphProto& graph) {
  std::set<std::string> pads;
  for (const FileNode& node : contents.nodes) {
    if (node.op_type == "Pad" && node.inputs.size() > 1) pads.insert(node.inputs[1]);
  }
  for (const auto& [name, tensor] : contents.initializers) {
    onnx::TensorProto& proto = *graph.add_initializer();
    proto.set_name(name);
    put_tensor(tensor, proto);
    if (!pads.contains(name) || tensor.type().dtype != DType::int64) continue;
    proto.clear_raw_data();
    for (const int64_t size : tensor.values<int64_t>()) proto.add_int64_data(size);
  }
}

void put_shape(std::span<const int64_t> sizes, onnx::TensorShapeProto& proto) {
  for (const int64_t size : sizes) {
    auto& dim = *proto.add_dim();
    if (size >= 0) dim.set_dim_value(size);
  }
}

void put_value(const Declared& value, onnx::ValueInfoProto& proto) {
  proto.set_name(value.name);
  auto& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(static_cast<int32_t>(element_code(value.type.dtype)));
  put_shape(value.type.shape, *type.mutable_shape());
}

void put_subgraph_input(const FileNode& node, onnx::ValueInfoProto& proto) {
  proto.set_name(node.outputs[0]);
  for (const auto& [name, value] : node.attributes) {
    auto& type = *proto.mutable_type()->mutable_tensor_type();
    if (const auto* code = std::get_if<int64_t>(&value)) {
      type.set_elem_type(static_cast<int32_t>(*code));
    } else if (const auto* sizes = std::get_if<std::vector<int64_t>>(&value)) {
      put_shape(*sizes, *type.mutable_shape());
    }
  }
}

void put_node(const FileNode& node, onnx::GraphProto& graph, Domains& domains);

struct AttributeWriter {
  Proto& proto;
  Domains& domains;

  void operator()(std::monostate /*unread*/) const {
    reject("the attribute `", proto.name(), "` is of a kind that Edgewise cannot copy");
  }
  void operator()(int64_t value) const { as(Proto::INT).set_i(value); }
  void operator()(float value) const { as(Proto::FLOAT).set_f(value); }
  void operator()(const std::string& value) const { as(Proto::STRING).set_s(value); }
  void operator()(const Tensor& value) const { put_tensor(value, *as(Proto::TENSOR).mutable_t()); }
  void operator()(const std::vector<int64_t>& values) const {
    as(Proto::INTS).mutable_ints()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<float>& values) const {
    as(Proto::FLOATS).mutable_floats()->Add(values.begin(), values.end());
  }
  void operator()(const std::vector<std::string>& values) const {
    as(Proto::STRINGS).mutable_strings()->Add(values.begin(), values.end());
  }
  void operator()(const std::shared_ptr<const Body>& body) const {
    onnx::GraphProto& graph = *as(Proto::GRAPH).mutable_g();
    graph.set_name(proto.name());
    for (const FileNode& node : body->nodes) put_node(node, graph, domains);
    for (const std::string& name : body->outputs) graph.add_output()->set_name(name);
  }

  Proto& as(Proto::AttributeType type) const {
    proto.set_type(type);
    return proto;
  }
};

void put_node(const FileNode& node, onnx::GraphProto& graph, Domains& domains) {
  if (node.op_type == subgraph_input) return put_subgraph_input(node, *graph.add_input());
  onnx::NodeProto& proto = *graph.add_node();
  proto.set_name(node.name);
  const size_t colons = node.op_type.rfind("::");
  proto.set_op_type(node.op_type.substr(colons == std::string::npos ? 0 : colons + 2));
  if (colons != std::string::npos) {
    proto.set_domain(*domains.insert(node.op_type.substr(0, colons)).first);
  }
  for (const std::string& name : node.inputs) proto.add_input(name);
  for (const std::string& name : node.outputs) proto.add_output(name);
  for (const auto& [name, value] : node.attributes) {
    Proto& attribute = *proto.add_attribute();
    attribute.set_name(name);
    std::visit(AttributeWriter{attribute, domains}, value);
  }
}

}  // namespace

int64_t element_code(DType dtype) {
  switch (dtype) {
    case DType::uint8: return onnx::TensorProto::UINT8;
    case DType::int8: return onnx::TensorProto::INT8;
    case DType::int32: return onnx::TensorProto::INT32;
    case DType::int64: return onnx::TensorProto::INT64;
    case DType::boolean: return onnx::TensorProto::BOOL;
    case DType::uint16: return onnx::TensorProto::UINT16;
    case DType::int4: return 22;  // Newer than the library's list.
    case DType::float32: break;
  }
  return onnx::TensorProto::FLOAT;
}

std::string encode_metadata(const std::map<std::string, std::string>& metadata) {
  onnx::ModelProto model;
  for (const auto& [key, value] : metadata) {
    onnx::StringStringEntryProto& entry = *model.add_metadata_props();
    entry.set_key(key);
    entry.set_value(value);
  }
  return model.SerializeAsString();
}

std::string encode(const Contents& contents) {
  [[maybe_unused]] const QuietProtobuf quiet;
  onnx::ModelProto model;
  model.set_ir_version(lowest_ir_version(contents.opset));
  model.set_producer_name("edgewise");
  model.set_producer_version(std::string(split(program_version(), ' ').back()));

  onnx::GraphProto& graph = *model.mutable_graph();
  graph.set_name("main");
  for (const Declared& value : contents.inputs) put_value(value, *graph.add_input());
  for (const Declared& value : contents.outputs) put_value(value, *graph.add_output());
  for (const Declared& value : contents.inner) put_value(value, *graph.add_value_info());
  put_initializers(contents, graph);
  Domains domains;
  for (const FileNode& node : contents.nodes) put_node(node, graph, domains);

  const auto import = [&](const std::string& domain, int64_t number) {
    onnx::OperatorSetIdProto& entry = *model.add_opset_import();
    entry.set_domain(domain);
    entry.set_version(number);
  };
  import("", contents.opset);
  for (const std::string& domain : domains) {
    import(domain, contents.domains.contains(domain) ? contents.domains.at(domain) : 1);
  }
  require(std::in_range<int>(model.ByteSizeLong()), "it is larger than the 2 GB that ONNX allows");
  return model.SerializeAsString();
}

}  // namespace edgewise::onnx_format
