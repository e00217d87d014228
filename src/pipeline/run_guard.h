#pragma once

#include "pipeline/runner.h"

namespace edgewise {

/// Stops a run whose results would mean nothing.
class RunGuard {
 public:
  /// Throws an Error if the model shows that the first few samples are at a wrong scale.
  RunGuard(const Runner& runner, const SampleSet& samples, Trust trust, int threads,
           Reporter& reporter);

  /// Throws an Error for an array that is not finite, or far beyond what the input is meant for.
  /// Where the outputs would show NaN, it only warns.
  void check(const Sample& sample, Reporter& reporter) const;

 private:
  const Description& description_;
  bool would_hide_faults_ = false;
  std::vector<float> widest_spans_;  ///< For each input.
};

}  // namespace edgewise
