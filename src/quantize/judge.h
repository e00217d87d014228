#pragma once

#include "data/samples.h"
#include "quantize/difference.h"

namespace edgewise {

/// Compares a model's results with the float ones, in the terms that decide its accuracy.
///
/// A detector is judged by its objects' scores and, apart from those, by the likely candidates'
/// boxes: in raw heads the background would hide both. A classifier is judged by the logits of its
/// best classes, and any other model by each output.
class Judge {
 public:
  explicit Judge(const Model& model);

  /// What the differences are of: "scores", "boxes", or an output's name.
  const std::vector<std::string>& parts() const { return parts_; }

  /// A stage of the model with only the results that are judged. Values keep their numbers.
  Graph judged_part(Graph graph) const;

  /// Adds to each part's difference. The results are those of a compiled `judged_part`.
  void compare(std::span<const Tensor> found, std::span<const Tensor> expected,
               std::span<Difference> parts) const;

 private:
  Description description_;
  bool ranks_classes_ = false;
  std::vector<std::string> parts_;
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
