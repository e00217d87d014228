#pragma once

#include "flow/runner.h"

namespace edgewise {

/// Adds up how far float tensors are from the expected ones. What is expected to be NaN or infinite
/// is left out.
struct Difference {
  double signal = 0;
  double noise = 0;
  double largest = 0;

  void add(const Tensor& found, const Tensor& expected);
  /// From -200 to 200.
  double snr_db() const;
};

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
