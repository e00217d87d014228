#pragma once

#include "pipeline/runner.h"
#include "quantize/difference.h"

namespace edgewise {

/// Measures later stages against our own run of the source model. That finds a step that went
/// wrong, but it is no independent proof of the source's meaning.
class Agreement {
 public:
  Agreement(const ModelFile& file, const SampleSet& samples, int threads);

  /// Signal to noise of the worst result. A detector is judged by its heads: in
  /// its output, the large box values would hide any damage to the scores.
  double snr_db(Stage stage) const;

 private:
  std::vector<Tensor> results(Stage stage) const;

  const ModelFile& file_;
  const SampleSet& samples_;
  int threads_;
  std::vector<Tensor> expected_;  ///< Each sample's results in turn.
};

}  // namespace edgewise
