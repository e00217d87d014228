#include "formats/onnx/write/copied_nodes.h"

#include "formats/onnx/order.h"
#include "formats/onnx/scopes.h"
#include "formats/onnx/write/encode.h"
#include "onnx_ops/element_type.h"

namespace edgewise::onnx_format {
namespace {

using BodyPointer = std::shared_ptr<const Body>;

/// Without the inputs that `flatten_scopes` added, and with float32 for every float type.
FileNode as_written(FileNode node) {
  const bool is_standard = node.op_type.find("::") == std::string::npos;
  for (auto& [name, value] : node.attributes) {
    if (const auto* body = std::get_if<BodyPointer>(&value)) {
      const size_t added = outside_names(**body).size();
      require(added <= node.inputs.size(), "a subgraph reads what its node does not");
      node.inputs.resize(node.inputs.size() - added);
      Body copy = **body;
      for (FileNode& inner : copy.nodes) inner = as_written(std::move(inner));
      value = std::make_shared<const Body>(std::move(copy));
    } else if (auto* code = std::get_if<int64_t>(&value)) {
      const bool is_type = name == "to" || name == "dtype" || name == "output_datatype";
      const std::optional<ElementType> element = element_type(*code);
      if (is_standard && is_type && element) *code = element_code(element->dtype);
    }
  }
  return node;
}

void collect(const Body& body, const Node& wanted, std::vector<const FileNode*>& found) {
  const std::vector<std::string>& sources = wanted.origin.sources;
  for (const FileNode& node : body.nodes) {
    if (node.op_type == wanted.as<Opaque>()->op_type &&
        std::cmp_less(wanted.as<Opaque>()->output, node.outputs.size()) &&
        contains(sources, node.name)) {
      found.push_back(&node);
    }
    for (const auto& [name, value] : node.attributes) {
      if (const auto* inner = std::get_if<BodyPointer>(&value)) collect(**inner, wanted, found);
    }
  }
}

}  // namespace

void copy_node(Draft& d, const FileNode& node, Bindings& bindings) {
  const auto bound = [&](const std::string& name) {
    require(name.empty() || bindings.contains(name), "its input `", name,
            "` has an element type that Edgewise lacks");
    return name.empty() ? omitted : bindings.at(name);
  };
  FileNode written = as_written(node);
  DraftNode copy{node.op_type, {}, {}, std::move(written.attributes), d.sources, true};
  for (const std::string& name : written.inputs) copy.inputs.push_back(bound(name));
  for (const std::string& name : std::span(node.inputs).subspan(written.inputs.size())) {
    if (bindings.contains(name)) copy.captures[name] = bindings.at(name);
  }
  for (const std::string& name : node.outputs) {
    if (!name.empty()) bindings[name] = d.add({std::nullopt, std::nullopt, name});
    copy.outputs.push_back(bound(name));
  }
  d.nodes.push_back(std::move(copy));
}

File reread(const SourceFiles& source) {
  File file = parse_file(source.model, [&](const std::string& location) -> std::string_view {
    require(source.external.contains(location), "the weight file `", location, "` is missing");
    return source.external.at(location);
  });
  make_names_unique(file.body.nodes);
  file.initializers.clear();
  return file;
}

const FileNode& original_of(const File& file, const Graph& graph, const Node& node) {
  std::vector<const FileNode*> found;
  collect(file.body, node, found);
  if (found.size() > 1) {  // Nodes in the branches of an If need not have names of their own.
    std::erase_if(found, [&](const FileNode* other) {
      return other->outputs[node.as<Opaque>()->output] != graph.values[node.output].name;
    });
  }
  require(found.size() == 1, node.as<Opaque>()->why(),
          ", and the source file does not single it out");
  return *found[0];
}

}  // namespace edgewise::onnx_format
