#include "ir/onnx_node.h"

#include "base/reflect.h"

namespace edgewise::onnx_format {
namespace {

/// In the order of Attribute's alternatives.
constexpr std::array attribute_kinds{"none",   "int",     "float",  "string", "ints",
                                     "floats", "strings", "tensor", "graph"};
static_assert(attribute_kinds.size() == std::variant_size_v<Attribute>);

template <class T>
Document write_value(const T& value) {
  Document document;
  if constexpr (std::is_same_v<T, Tensor>) {
    put(document, "type", value.type());
    with_element_type(value.type().dtype, [&]<class Element>(Element) {
      put(document, "values", value.template values<Element>());
    });
  } else if constexpr (std::is_same_v<T, std::shared_ptr<const Body>>) {
    document = write_body(*value);
  } else if constexpr (!std::is_same_v<T, std::monostate>) {
    document = to_document(value);
  }
  return document;
}

template <class T>
T read_value(const Document& document) {
  if constexpr (std::is_same_v<T, Tensor>) {
    const auto type = read_field<Type>(document, "type");
    return with_element_type(type.dtype, [&]<class Element>(Element) {
      const auto values = read_field<std::vector<Element>>(document, "values");
      return Tensor(
          type, {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(Element)});
    });
  } else if constexpr (std::is_same_v<T, std::shared_ptr<const Body>>) {
    return std::make_shared<const Body>(read_body(document));
  } else if constexpr (std::is_same_v<T, std::monostate>) {
    return {};
  } else {
    return from_document<T>(document);
  }
}

template <size_t Index = 0>
Attribute read_attribute(const Document& document) {
  if constexpr (Index == attribute_kinds.size()) {
    reject("an attribute is of no known kind");
  } else {
    const Document* value = document.find(attribute_kinds[Index]);
    if (value == nullptr) return read_attribute<Index + 1>(document);
    return read_value<std::variant_alternative_t<Index, Attribute>>(*value);
  }
}

}  // namespace

Document write_attributes(const Attributes& attributes) {
  Document document(Document::Map{});
  for (const auto& [name, value] : attributes) {
    Document content = std::visit([](const auto& own) { return write_value(own); }, value);
    document.add(name, Document().add(attribute_kinds[value.index()], std::move(content)));
  }
  return document;
}

Attributes read_attributes(const Document& document) {
  Attributes attributes;
  for (const auto& [name, value] : document.as<Document::Map>()) {
    attributes.emplace(name, read_attribute(value));
  }
  return attributes;
}

Document write_body(const Body& body) {
  Document::List nodes;
  for (const FileNode& node : body.nodes) {
    Document& record = nodes.emplace_back();
    put(record, "name", node.name);
    put(record, "op", node.op_type);
    put(record, "inputs", node.inputs);
    put(record, "outputs", node.outputs);
    put(record, "attributes", write_attributes(node.attributes));
  }
  Document document;
  put(document, "nodes", nodes);
  put(document, "outputs", body.outputs);
  return document;
}

Body read_body(const Document& document) {
  using Names = std::vector<std::string>;
  Body body{{}, read_field<Names>(document, "outputs")};
  for (const Document& record : document.at("nodes").as<Document::List>()) {
    body.nodes.push_back({read_field<std::string>(record, "name"),
                          read_field<std::string>(record, "op"),
                          read_field<Names>(record, "inputs"), read_field<Names>(record, "outputs"),
                          read_attributes(record.at("attributes"))});
    require(!body.nodes.back().outputs.empty(), "a node has no outputs");
  }
  return body;
}

}  // namespace edgewise::onnx_format
