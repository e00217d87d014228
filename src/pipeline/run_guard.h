#pragma once

#include "data/array_ranges.h"
#include "pipeline/runner.h"

namespace edgewise {

/// Refuses samples in which a float model finds nothing sensible, if it does at another of the
/// usual scales.
void check_findings(const Runner& in_float, const SampleSet& samples, Use use, Trust trust,
                    int threads, Reporter& reporter);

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

/// Refuses samples that are far from the statistics which the first BatchNorm has kept from
/// training.
void check_batch_norm(const ModelFile& file, const SampleSet& samples, Trust trust, int threads,
                      Reporter& reporter);

}  // namespace edgewise
