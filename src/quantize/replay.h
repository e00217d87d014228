#pragma once

#include "compile/compile.h"
#include "quantize/node_runner.h"
#include "quantize/sensitivity.h"

namespace edgewise {

/// A compiled float graph with all its values for one sample, which reruns what a rounding reaches.
class Replay {
 public:
  explicit Replay(const Graph& source);

  /// Gives the plain results.
  std::vector<Tensor> load(std::span<const Tensor> inputs);

  struct Outcome {
    std::vector<Tensor> results;
    Difference local;  ///< Where the last site is seen.
  };
  /// What the sample gives with only these roundings. Safe to call from several threads.
  Outcome with_roundings(std::span<const RoundingSite> sites) const;

 private:
  using Values = std::vector<std::optional<Tensor>>;

  Tensor with_rounded_weights(const Node& conv, const Tensor& input, const Type& storage) const;

  Compilation compiled_;
  const Graph& graph_;
  Dataflow flow_;
  std::vector<NodeRunner> runners_;
  Values plain_;
};

}  // namespace edgewise
