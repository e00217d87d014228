#pragma once

#include "data/samples.h"
#include "quantize/difference.h"

namespace edgewise {

/// Compares a model's results with the float ones, in the terms that decide its accuracy. At first
/// it takes each output whole; a task may know better.
struct Judge {
  explicit Judge(const Model& model);

  /// A stage of the model with only the results that are judged. Values keep their numbers.
  Graph judged_part(Graph graph) const;
  /// Adds to each part's difference. The results are those of a compiled `judged_part`.
  void compare(std::span<const Tensor> found, std::span<const Tensor> expected,
               std::span<Difference> sums) const;

  std::vector<std::string> parts;  ///< What the differences are of: "scores", or an output's name.
  bool heads_suffice;
  int32_t items = 1;  ///< `compare_item` gets each apart.
  std::function<void(std::span<const Tensor>, std::span<const Tensor>, std::span<Difference>)>
      compare_item;
};

/// Some samples with the float model's results for them.
class Trial {
 public:
  Trial(const Judge& judge, const Graph& real, SampleSet samples, int threads);

  /// For each of the judge's parts.
  std::vector<Difference> differences(const Graph& graph) const;
  double distortion(const Graph& graph) const { return distortion_of(differences(graph)); }

 private:
  void run(const Graph& graph, FunctionRef<void(size_t, std::vector<Tensor>&&)> visit) const;

  const Judge& judge_;
  SampleSet samples_;
  int threads_;
  std::vector<std::vector<Tensor>> expected_;
};

}  // namespace edgewise
