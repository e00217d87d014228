#include "formats/onnx/file.h"

#include <onnx/onnx_pb.h>

#include <bit>
#include <cstring>

namespace edgewise::onnx_format {
namespace {

using Proto = onnx::TensorProto;

template <class To, class Items, class Convert>
Tensor from_items(const Type& type, const Items& items, Convert convert) {
  require(std::ssize(items) == type.elements(), "it has ", items.size(), " values where its shape ",
          type.shape, " needs ", type.elements());
  Tensor tensor(type);
  std::transform(items.begin(), items.end(), tensor.mutable_view().as<To>(),
                 [&](auto item) { return static_cast<To>(convert(item)); });
  return tensor;
}

/// Reads elements that are `Raw` in `raw`, or else in one of protobuf's wider `typed` lists.
template <class Raw, class To, class Typed, class Convert = std::identity>
Tensor read_elements(const Type& type, std::optional<std::string_view> raw, const Typed& typed,
                     Convert convert = {}) {
  if (!raw) return from_items<To>(type, typed, convert);
  if (std::is_same_v<Raw, To>) return {type, *raw};
  std::vector<Raw> items(raw->size() / sizeof(Raw));
  raw->copy(reinterpret_cast<char*>(items.data()), items.size() * sizeof(Raw));
  return from_items<To>(type, items, convert);
}

std::optional<std::string_view> raw_bytes(const Proto& proto, ExternalReader external) {
  if (proto.data_location() != Proto::EXTERNAL) {
    return proto.has_raw_data() ? std::optional<std::string_view>(proto.raw_data()) : std::nullopt;
  }
  std::map<std::string, std::string> entries{{"offset", "0"}};
  for (const auto& entry : proto.external_data()) entries[entry.key()] = entry.value();
  const std::string_view file = external(entries["location"]);
  const int64_t offset = parse_integer(entries["offset"]).value_or(-1);
  require(offset >= 0, "its offset in `", entries["location"], "` is not a number");
  const int64_t length = parse_integer(entries["length"]).value_or(std::ssize(file) - offset);
  require(length >= 0 && length <= std::ssize(file) - offset, "its file `", entries["location"],
          "` is too short");
  return file.substr(offset, length);
}

std::optional<Tensor> read_tensor(const Proto& proto, ExternalReader external) try {
  const auto element = element_type(proto.data_type());
  if (!element) return std::nullopt;
  const Type type{element->dtype, {proto.dims().begin(), proto.dims().end()}, {}};
  check_shape(type.shape);
  const auto raw = raw_bytes(proto, external);
  const auto& narrow = proto.int32_data();
  switch (proto.data_type()) {
    case Proto::FLOAT: return read_elements<float, float>(type, raw, proto.float_data());
    case Proto::DOUBLE: return read_elements<double, float>(type, raw, proto.double_data());
    case Proto::FLOAT16: return read_elements<uint16_t, float>(type, raw, narrow, half_to_float);
    case Proto::BFLOAT16:
      return read_elements<uint16_t, float>(
          type, raw, narrow, [](uint32_t bits) { return std::bit_cast<float>(bits << 16); });
    case Proto::INT64: return read_elements<int64_t, int64_t>(type, raw, proto.int64_data());
    case Proto::INT32: return read_elements<int32_t, int32_t>(type, raw, narrow);
    default: return read_elements<uint8_t, uint8_t>(type, raw, narrow);
  }
} catch (const Invalid& cause) {
  reject("the tensor `", proto.name(), "` cannot be read: ", cause.what());
}

Attribute read_attribute(const onnx::AttributeProto& proto, ExternalReader external) {
  switch (proto.type()) {
    case onnx::AttributeProto::INT: return proto.i();
    case onnx::AttributeProto::FLOAT: return proto.f();
    case onnx::AttributeProto::STRING: return proto.s();
    case onnx::AttributeProto::INTS:
      return std::vector<int64_t>(proto.ints().begin(), proto.ints().end());
    case onnx::AttributeProto::FLOATS:
      return std::vector<float>(proto.floats().begin(), proto.floats().end());
    case onnx::AttributeProto::STRINGS:
      return std::vector<std::string>(proto.strings().begin(), proto.strings().end());
    case onnx::AttributeProto::TENSOR:
      if (const auto tensor = read_tensor(proto.t(), external)) return *tensor;
      return {};
    default: return {};
  }
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

FileNode read_node(const onnx::NodeProto& proto, ExternalReader external) {
  FileNode node{proto.name(),
                is_default_domain(proto.domain()) ? proto.op_type()
                                                  : cat(proto.domain(), "::", proto.op_type()),
                {proto.input().begin(), proto.input().end()},
                {proto.output().begin(), proto.output().end()},
                {}};
  for (const auto& attribute : proto.attribute()) {
    node.attributes.emplace(attribute.name(), read_attribute(attribute, external));
  }
  return node;
}

FileValue read_value(const onnx::ValueInfoProto& proto) {
  const auto& type = proto.type().tensor_type();
  FileValue value{proto.name(), type.elem_type(), std::nullopt};
  if (!type.has_shape()) return value;
  value.shape.emplace();
  for (const auto& dim : type.shape().dim()) {
    // Paddle writes a free axis as -1, and some converters as 0.
    value.shape->push_back(
        {dim.dim_value() > 0 ? std::optional(dim.dim_value()) : std::nullopt, dim.dim_param()});
  }
  return value;
}

}  // namespace

File parse_file(std::string_view bytes, ExternalReader external) {
  const google::protobuf::LogSilencer quiet;
  onnx::ModelProto model;
  require(std::in_range<int>(bytes.size()), "it is larger than the 2 GB that ONNX allows");
  require(model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
          "it is cut off or corrupt");
  require(model.has_graph() && model.opset_import_size() > 0,
          "it is cut off: it lacks a graph or an opset");

  File file;
  for (const auto& entry : model.opset_import()) {
    if (is_default_domain(entry.domain())) file.opset = entry.version();
  }
  for (const auto& entry : model.metadata_props()) file.metadata[entry.key()] = entry.value();
  onnx::GraphProto& graph = *model.mutable_graph();
  for (Proto& tensor : *graph.mutable_initializer()) {
    file.initializers.insert_or_assign(tensor.name(), read_tensor(tensor, external));
    Proto().Swap(&tensor);  // Frees it, so that the weights are not held twice.
  }
  for (const auto& input : graph.input()) {
    if (!file.initializers.contains(input.name())) file.inputs.push_back(read_value(input));
  }
  for (const auto& output : graph.output()) file.outputs.push_back(read_value(output));
  for (const auto& node : graph.node()) file.nodes.push_back(read_node(node, external));
  return file;
}

}  // namespace edgewise::onnx_format
