#pragma once

#include "data/array_ranges.h"
#include "runtime/session.h"

namespace edgewise {

/// Runs a float model on a few samples, with its first input scaled in other ways.
class ScaleProbe {
 public:
  static constexpr float byte_scale = UINT8_MAX;

  ScaleProbe(const Program& in_float, const SampleSet& samples, int threads);

  /// Takes at most so many of the samples from now on, and gives their number.
  size_t choose(size_t most);
  const Sample& sample(size_t index);
  bool is_in_bytes(size_t index);
  Findings findings(size_t index, float factor, float shift = 0);
  Error fault(const std::string& evidence, bool is_too_large) const;

 private:
  const Port& port_;
  const SampleSet& all_;
  std::optional<SampleSet> chosen_;
  Session session_;
  Sample sample_;
  size_t loaded_ = SIZE_MAX;
};

}  // namespace edgewise
