#include "compile/images.h"

namespace edgewise {

std::vector<bool> find_images(const Graph& graph) {
  const Dataflow flow(graph);
  std::vector<bool> images(graph.values.size());
  std::vector<ValueId> pending;
  const auto mark = [&](ValueId id) {
    if (images[id] || graph.shape(id).rank() != 4 || graph.constant(id) != nullptr) return;
    images[id] = true;
    pending.push_back(id);
  };
  const auto spread_through = [&](const Node* node) {
    if (node == nullptr || graph.shape(node->output).rank() != 4 ||
        !reordered(node->op, nchw_to_nhwc())) {
      return;
    }
    mark(node->output);
    for (const ValueId id : node->inputs) mark(id);
  };
  for (const Node& node : graph.nodes) {
    if (traits_of(node.op).spatial || node.as<ConvTranspose>() != nullptr ||
        node.as<Shuffle>() != nullptr) {
      mark(node.inputs[0]);
      mark(node.output);
    }
  }
  while (!pending.empty()) {
    const ValueId id = pending.back();
    pending.pop_back();
    spread_through(flow.producer(id));
    for (const Node* reader : flow.consumers(id)) spread_through(reader);
  }
  return images;
}

}  // namespace edgewise
