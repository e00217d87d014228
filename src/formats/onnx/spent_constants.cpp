#include "formats/onnx/spent_constants.h"

namespace edgewise::onnx_format {

SpentConstants::SpentConstants(const Body& body, Translator& translator)
    : translator_(translator), holds_(translator.b.graph.values.size()) {
  for (const FileNode& node : body.nodes) {
    for (const std::string& name : node.inputs) ++readers_[name];
  }
  for (const std::string& name : body.outputs) ++readers_[name];
  for (const auto& [name, id] : translator.values()) holds_[id] += readers_[name];
}

void SpentConstants::release_after(const FileNode& node) {
  Graph& graph = translator_.b.graph;
  std::vector<ValueId> touched;
  for (size_t id = holds_.size(); id < graph.values.size(); ++id) {
    touched.push_back(static_cast<ValueId>(id));
  }
  holds_.resize(graph.values.size());
  for (; nodes_seen_ < graph.nodes.size(); ++nodes_seen_) {
    for (const ValueId id : graph.nodes[nodes_seen_].inputs) ++holds_[id];
  }
  for (; outputs_seen_ < graph.outputs.size(); ++outputs_seen_) {
    ++holds_[graph.outputs[outputs_seen_]];
  }
  for (const std::string& name : node.outputs) {
    if (translator_.knows(name)) holds_[translator_.find(name)] += readers_[name];
  }
  for (const std::string& name : node.inputs) {
    if (translator_.knows(name)) --holds_[touched.emplace_back(translator_.find(name))];
  }
  for (const ValueId id : touched) {
    if (holds_[id] == 0) graph.values[id].constant.reset();
  }
}

}  // namespace edgewise::onnx_format
