#pragma once

#include "data/samples.h"
#include "pipeline/runner.h"
#include "tasks/task.h"

namespace edgewise {

/// Holds findings against the float model's, sample by sample.
class DriftCount {
 public:
  DriftCount(const Description& model, size_t samples);

  /// How both are to be decoded.
  static DecodeOptions decoding(const Description& model);
  /// Safe to call from several threads.
  void add(size_t index, const Findings& found, const Findings& expected);
  /// Null if the float model's results hold nothing to agree with.
  std::optional<Drift> result() const;

 private:
  const Task& task_;
  std::unique_ptr<Scoreboard> board_;
  std::vector<std::pair<size_t, size_t>> counts_;
};

/// Measures the drift of a lowered float model's quantized forms: on the `held_out` samples, or on
/// more of `all` if the model is small.
class DriftMeter {
 public:
  DriftMeter(const Model& real, const SampleSet& all, const SampleSet& held_out, int threads);

  std::optional<Drift> of(const Graph& graph) const;

 private:
  void run(const Graph& graph, FunctionRef<void(size_t, Findings&&)> visit) const;

  Description description_;
  SampleSet samples_;
  int threads_;
  std::vector<Findings> expected_;
};

/// "On 16 calibration samples, the quantized model finds 98.7% of float's objects."
std::string sentence_for(const Drift& drift, const Task& task);

}  // namespace edgewise
