#pragma once

#include <map>

#include "ir/graph.h"

// Where two runs of a model part. Tensors are paired by the names that they have in the source.

namespace edgewise {

/// Float32, in the source's shapes.
using NamedTensors = std::map<std::string, Tensor>;

struct Divergence {
  std::string node;
  std::string op;
  std::string tensor;  ///< The first that shows it.
  double snr_db = 0;

  static void fields(auto& self, auto&& field) {
    field("node", self.node);
    field("operator", self.op);
    field("tensor", self.tensor);
    field("snr_db", self.snr_db);
  }
};

/// Where the agreement falls most steeply, on its way to below `tolerance_db`. `found` are values
/// of `graph`, or stand for them. Null if no tensor is in both.
std::optional<Divergence> first_divergence(const Graph& graph, const NamedTensors& found,
                                           const NamedTensors& expected, double tolerance_db);

/// For a quantized graph, in which all layers add noise. Each is run on the expected values of its
/// inputs, so that it answers for its own error alone. Gives the first one below `tolerance_db`, or
/// else the worst.
std::optional<Divergence> first_faulty_layer(const Graph& graph, std::span<const Tensor> inputs,
                                             const NamedTensors& expected, double tolerance_db);

}  // namespace edgewise
