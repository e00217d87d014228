#include "targets/site.h"

namespace edgewise {

Shape Site::shape_of(ValueId id) const {
  const int32_t items = graph_->segments[node_->origin.segment].repeat;
  const Shape& shape = graph_->shape(id);
  return items == 1 || graph_->constant(id) != nullptr ? shape : one_of(items, shape);
}

std::vector<Type> Site::tensors() const {
  std::vector<Type> types;
  types.reserve(node_->inputs.size() + 1);
  for (const ValueId id : node_->inputs) {
    if (graph_->constant(id) == nullptr) types.push_back(graph_->type(id).with_shape(shape_of(id)));
  }
  types.push_back(graph_->type(node_->output).with_shape(output()));
  return types;
}

std::optional<Site> Site::producer(size_t index) const {
  const Node* node = flow_->producer(node_->inputs[index]);
  if (node == nullptr || node->origin.segment != node_->origin.segment) return std::nullopt;
  return Site(*graph_, *flow_, *node);
}

std::vector<Site> Site::readers() const {
  std::vector<Site> sites;
  for (const Node* node : flow_->consumers(node_->output)) {
    if (node->origin.segment == node_->origin.segment) sites.emplace_back(*graph_, *flow_, *node);
  }
  return sites;
}

}  // namespace edgewise
