#pragma once

#include "ir/model.h"

namespace edgewise {

/// The part of a graph that is the network, as against its tail. Inputs and constants belong to it.
class Network {
 public:
  /// Ends at the last layers with trained weights, or at their rounding in a quantized model.
  explicit Network(const Graph& graph);

  bool contains(ValueId id) const { return inside_[id] || flow_.producer(id) == nullptr; }

  /// Takes in the last activations and pools, other than those that follow `kept`.
  void grow(std::span<const ValueId> kept = {});
  /// Takes in whatever leads to `values`.
  void extend_to(std::span<const ValueId> values);
  /// Whether what lies outside does more than move data.
  bool tail_computes() const;

  /// What the tail reads, and what leaves the model without passing through it.
  std::vector<ValueId> ends() const;

  CutPoint describe(ValueId id, Role role, std::optional<int32_t> stride) const;

 private:
  const Graph& graph_;
  Dataflow flow_;
  std::vector<bool> inside_;
};

}  // namespace edgewise
