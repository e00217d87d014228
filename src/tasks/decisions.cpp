// A model with no decoder still decides something if its first output is a few probabilities.
#include "tasks/tally.h"
#include "tasks/task.h"

namespace edgewise {
namespace {

class DecisionBoard final : public Tally {
  /// The same decisions and all of them, and the values that are no probabilities.
  Counts count(const Findings& findings, const Truth& truth) const override {
    const std::span expected = truth.values.value().values<float>();
    Counts counts{0, static_cast<double>(expected.size()), expected.empty() ? 1.0 : 0.0};
    for (size_t i = 0; i < expected.size(); ++i) {
      if ((findings.values[0][i] > 0.5F) == (expected[i] > 0.5F)) ++counts[0];
      if (!(expected[i] >= 0 && expected[i] <= 1)) ++counts[2];
    }
    return counts;
  }

  Metrics rate(const Counts& sums) const override {
    return sums[2] > 0 ? Metrics() : Metrics{{"agreement", percent(sums[0], sums[1])}};
  }
};

}  // namespace

std::unique_ptr<Scoreboard> Task::scoreboard(const Description&, std::span<const Truth>,
                                             Reporter&) const {
  return std::make_unique<DecisionBoard>();
}

Truth Task::as_truth(const Findings& findings) const {
  const std::span own = findings.values.empty() ? std::span<const float>() : findings.values[0];
  return {.values = Tensor::floats({std::ssize(own)}, own)};
}

std::string Task::in_words(const Drift& drift) const {
  return cat("takes ", fixed_text(drift.agreement, 1),
             "% of float's decisions at a threshold of 0.5");
}

}  // namespace edgewise
