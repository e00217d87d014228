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

  // Both are safe to call from several threads.
  /// The sample's results with only these roundings.
  std::vector<Tensor> with_roundings(std::span<const RoundingSite> sites) const;
  /// What that rounding alone does where it is seen. It runs only the nodes up to there.
  Difference local_error(const RoundingSite& site) const;

 private:
  using Values = std::vector<std::optional<Tensor>>;

  Tensor rounded_at(const RoundingSite& site, FunctionRef<Tensor(ValueId)> value) const;
  Tensor with_rounded_weights(const Node& conv, const Tensor& input, const Type& storage) const;

  Compilation compiled_;
  const Graph& graph_;
  Dataflow flow_;
  std::vector<NodeRunner> runners_;
  Values plain_;
};

}  // namespace edgewise
