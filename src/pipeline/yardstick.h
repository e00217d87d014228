#pragma once

#include "device/fidelity.h"
#include "pipeline/stage_run.h"
#include "quantize/judge.h"

namespace edgewise {

/// A float model's results on some samples, against which quantized forms of it are measured.
class Yardstick {
 public:
  using Samples = std::vector<std::vector<Tensor>>;

  Yardstick(const Program& in_float, const Samples& samples, int threads);

  /// `samples` are the same, or as a chip sees them. Without `by_tensors`, only decoded results
  /// count.
  Fidelity measure(const Program& other, const Samples& samples, bool by_tensors,
                   Reporter& reporter) const;

 private:
  struct Results {
    std::vector<Tensor> judged;  ///< As the judge takes them.
    // For each item.
    std::vector<Findings> confident;
    std::vector<Findings> likely;
  };

  Results results_of(Session& session, std::span<const Tensor> inputs, bool by_tensors) const;

  Description description_;
  std::optional<Judge> judge_;  ///< Null without a decoder.
  int threads_;
  std::vector<Results> expected_;
};

}  // namespace edgewise
