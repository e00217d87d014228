#include "formats/onnx/file.h"

#include <onnx/onnx_pb.h>

#include <bit>

#include "formats/onnx/scopes.h"
#include "formats/protobuf.h"
#include "formats/skeleton.h"
#include "onnx_ops/element_type.h"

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
  if (!element || (!external && proto.data_location() == Proto::EXTERNAL)) return std::nullopt;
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
    case Proto::UINT16: return read_elements<uint16_t, uint16_t>(type, raw, narrow);
    case Proto::INT16: return read_elements<int16_t, int32_t>(type, raw, narrow);
    case Proto::INT32: return read_elements<int32_t, int32_t>(type, raw, narrow);
    default: return read_elements<uint8_t, uint8_t>(type, raw, narrow);
  }
} catch (const Invalid& cause) {
  reject("the tensor `", proto.name(), "` cannot be read: ", cause.what());
}

Body read_subgraph(const onnx::GraphProto& proto, ExternalReader external);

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
    case onnx::AttributeProto::GRAPH:
      return std::make_shared<const Body>(read_subgraph(proto.g(), external));
    case onnx::AttributeProto::TENSOR:
      if (const auto tensor = read_tensor(proto.t(), external)) return *tensor;
      return {};
    default: return {};
  }
}

bool is_default_domain(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

/// The values of a field that later versions of ONNX's message classes have, and earlier ones lack.
std::vector<std::string> newer_fields(const google::protobuf::UnknownFieldSet& fields, int number) {
  std::vector<std::string> found;
  for (int i = 0; i < fields.field_count(); ++i) {
    const auto& field = fields.field(i);
    if (field.number() == number &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED) {
      found.emplace_back(field.length_delimited());
    }
  }
  return found;
}

std::vector<std::string> overload_of(const auto& proto, int number) {
  if constexpr (requires { proto.overload(); }) {
    if (proto.has_overload()) return {proto.overload()};
  }
  return newer_fields(proto.unknown_fields(), number);
}

/// A function's default attributes, each as its bytes.
std::vector<std::string> defaults_of(const auto& function, int number) {
  std::vector<std::string> found = newer_fields(function.unknown_fields(), number);
  if constexpr (requires { function.attribute_proto(); }) {
    for (const auto& own : function.attribute_proto()) found.push_back(own.SerializeAsString());
  }
  return found;
}

std::string qualified(const std::string& domain, const std::string& name,
                      const std::vector<std::string>& overload) {
  return cat(is_default_domain(domain) ? "" : domain + "::", name,
             overload.empty() || overload[0].empty() ? "" : ":" + overload[0]);
}

FileNode read_node(const onnx::NodeProto& proto, ExternalReader external) {
  constexpr int overload_field = 8;
  FileNode node{proto.name(),
                qualified(proto.domain(), proto.op_type(), overload_of(proto, overload_field)),
                {proto.input().begin(), proto.input().end()},
                {proto.output().begin(), proto.output().end()},
                {}};
  if (node.outputs.empty()) node.outputs.emplace_back();
  for (const auto& attribute : proto.attribute()) {
    if (attribute.ref_attr_name().empty()) {
      node.attributes.emplace(attribute.name(), read_attribute(attribute, external));
    } else {
      node.attributes.emplace(reference_mark + attribute.name(), attribute.ref_attr_name());
    }
  }
  return node;
}

FileNode read_subgraph_input(const onnx::ValueInfoProto& proto) {
  FileNode node{proto.name(), std::string(subgraph_input), {}, {proto.name()}, {}};
  const auto& type = proto.type().tensor_type();
  if (type.elem_type() != 0) node.attributes["dtype"] = int64_t{type.elem_type()};
  if (!type.has_shape()) return node;
  std::vector<int64_t> sizes;
  for (const auto& dim : type.shape().dim()) {
    sizes.push_back(dim.has_dim_value() ? dim.dim_value() : -1);
  }
  node.attributes["shape"] = sizes;
  return node;
}

Body read_subgraph(const onnx::GraphProto& proto, ExternalReader external) {
  Body body;
  for (const auto& input : proto.input()) {
    const auto& given = proto.initializer();
    if (std::ranges::none_of(given,
                             [&](const Proto& tensor) { return tensor.name() == input.name(); })) {
      body.nodes.push_back(read_subgraph_input(input));
    }
  }
  for (const Proto& initializer : proto.initializer()) {
    const std::optional<Tensor> tensor = read_tensor(initializer, external);
    body.nodes.push_back({initializer.name(),
                          "Constant",
                          {},
                          {initializer.name()},
                          {{"value", tensor ? Attribute(*tensor) : Attribute()}}});
  }
  for (const auto& node : proto.node()) body.nodes.push_back(read_node(node, external));
  for (const auto& output : proto.output()) body.outputs.push_back(output.name());
  return body;
}

Functions read_functions(const onnx::ModelProto& model, ExternalReader external) {
  constexpr int defaults_field = 11;
  constexpr int overload_field = 13;
  Functions functions;
  for (const onnx::FunctionProto& proto : model.functions()) {
    Function& function =
        functions[qualified(proto.domain(), proto.name(), overload_of(proto, overload_field))];
    function = {{proto.input().begin(), proto.input().end()},
                {{}, {proto.output().begin(), proto.output().end()}},
                {}};
    for (const auto& node : proto.node()) function.body.nodes.push_back(read_node(node, external));
    for (const std::string& bytes : defaults_of(proto, defaults_field)) {
      onnx::AttributeProto attribute;
      require(attribute.ParseFromString(bytes), "the function `", proto.name(), "` is corrupt");
      function.defaults.emplace(attribute.name(), read_attribute(attribute, external));
    }
  }
  return functions;
}

/// A model may leave it to its functions to import a domain. The default one is "".
std::map<std::string, int64_t> read_domains(const onnx::ModelProto& model) {
  std::map<std::string, int64_t> versions;
  const auto take = [&](const auto& imports) {
    for (const auto& entry : imports) {
      versions[is_default_domain(entry.domain()) ? "" : entry.domain()] = entry.version();
    }
  };
  for (const onnx::FunctionProto& function : model.functions()) take(function.opset_import());
  take(model.opset_import());
  return versions;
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

/// For a reader that wants no weights, and must not fail for a damaged one.
std::optional<Tensor> declare(const Proto& proto, File& file) {
  FileValue& value = file.declared[proto.name()] = {proto.name(), proto.data_type(), {}};
  value.shape.emplace();
  for (const int64_t size : proto.dims()) value.shape->push_back({size, {}});
  const bool is_small =
      proto.dims().empty() || (proto.dims_size() == 1 && proto.dims(0) <= longest_small_list);
  try {
    return is_small ? read_tensor(proto, {}) : std::nullopt;
  } catch (const Invalid&) {
    return std::nullopt;
  }
}

}  // namespace

File parse_file(std::string_view bytes, ExternalReader external) {
  [[maybe_unused]] const QuietProtobuf quiet;
  onnx::ModelProto model;
  require(std::in_range<int>(bytes.size()), "it is larger than the 2 GB that ONNX allows");
  require(model.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())),
          "it is cut off or corrupt");
  require(model.has_graph() && model.opset_import_size() > 0,
          "it is cut off: it lacks a graph or an opset");

  File file;
  file.domains = read_domains(model);
  file.opset = file.domains[""];
  for (const auto& entry : model.metadata_props()) file.metadata[entry.key()] = entry.value();
  onnx::GraphProto& graph = *model.mutable_graph();
  for (Proto& tensor : *graph.mutable_initializer()) {
    file.initializers.insert_or_assign(
        tensor.name(), external ? read_tensor(tensor, external) : declare(tensor, file));
    Proto().Swap(&tensor);  // Frees it, so that the weights are not held twice.
  }
  for (const auto& input : graph.input()) {
    if (!file.initializers.contains(input.name())) file.inputs.push_back(read_value(input));
  }
  for (const auto& value : graph.value_info()) file.declared[value.name()] = read_value(value);
  for (const auto& output : graph.output()) {
    file.declared[output.name()] = read_value(output);
    file.body.outputs.push_back(output.name());
  }
  for (onnx::NodeProto& node : *graph.mutable_node()) {
    file.body.nodes.push_back(read_node(node, external));
    onnx::NodeProto().Swap(&node);
  }
  std::unordered_set<std::string> taken;
  for (const auto& input : graph.input()) taken.insert(input.name());
  for (const auto& [name, tensor] : file.initializers) taken.insert(name);
  flatten_scopes(file.body, read_functions(model, external), std::move(taken));
  return file;
}

}  // namespace edgewise::onnx_format
