#include "targets/tensor_names.h"

namespace edgewise {

TensorNames::TensorNames(const Model& model) : graph_(model.graph) {
  const Description& description = model.description;
  for (size_t i = 0; i < graph_.inputs.size(); ++i) {
    taken_.insert(names_[graph_.inputs[i]] = description.inputs[i].name);
  }
  for (size_t i = 0; i < graph_.outputs.size(); ++i) {
    outputs_.push_back(description.epilogue ? description.epilogue->inputs[i]
                                            : description.outputs[i].name);
    names_.emplace(graph_.outputs[i], outputs_[i]);
    taken_.insert(outputs_[i]);
  }
  if (!description.epilogue) return;
  for (const auto& node : description.epilogue->body.nodes) {
    taken_.insert(node.outputs.begin(), node.outputs.end());
  }
}

const std::string& TensorNames::of(ValueId id) {
  if (const auto known = names_.find(id); known != names_.end()) return known->second;
  const Value& value = graph_.values[id];
  std::string stem = value.source_shape.rank() > 0 ? value.name + "_transposed" : value.name;
  if (value.name.empty()) {
    const Node* producer = graph_.producer(id);
    stem = producer != nullptr ? producer->origin.sources.back() + "_part" : "constant";
  }
  // Vendors' configs have no way to quote these.
  std::replace_if(
      stem.begin(), stem.end(), [](char c) { return c == ';' || c == '\'' || c == '"'; }, '_');
  std::string name = stem;
  for (int copy = 2; !taken_.insert(name).second; ++copy) name = cat(stem, "_", copy);
  return names_[id] = name;
}

}  // namespace edgewise
