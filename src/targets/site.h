#pragma once

#include "ir/graph.h"

namespace edgewise {

/// A node in its surroundings, as a limit sees it. In a segment that repeats, shapes are one
/// item's.
class Site {
 public:
  Site(const Graph& graph, const Dataflow& flow, const Node& node)
      : graph_(&graph), flow_(&flow), node_(&node) {}

  const Node& node() const { return *node_; }
  template <class Op>
  const Op* as() const {
    return node_->as<Op>();
  }

  size_t inputs() const { return node_->inputs.size(); }
  Shape input(size_t index = 0) const { return shape_of(node_->inputs[index]); }
  Shape output() const { return shape_of(node_->output); }
  /// Null for an input that is computed.
  const Tensor* constant(size_t index) const { return graph_->constant(node_->inputs[index]); }
  /// The types of the computed inputs and of the output.
  std::vector<Type> tensors() const;

  /// Null for a constant, or for a tensor that comes from another segment.
  std::optional<Site> producer(size_t index = 0) const;
  /// Those in the same segment. A last layer has none.
  std::vector<Site> readers() const;

 private:
  Shape shape_of(ValueId id) const;

  const Graph* graph_;
  const Dataflow* flow_;
  const Node* node_;
};

}  // namespace edgewise
