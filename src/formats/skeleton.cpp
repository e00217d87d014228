#include "formats/skeleton.h"

#include "base/reflect.h"

namespace edgewise {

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
    return mapped(ids, [&](ValueId id) { return skeleton.tensors[id].name; });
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
