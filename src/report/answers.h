#pragma once

#include "report/page.h"
#include "tasks/task.h"

// The words of the report's first screen.

namespace edgewise {

/// For one NPU, or for several of which the user has chosen none.
Answer fit_of(std::span<const Verdict> verdicts);
Answer fit_on_the_cpu(const Model& placed);
Answer fit_of_failure(std::span<const Diagnostic> errors);

/// What is known of the loss. Each part may be missing.
struct LossFacts {
  struct Score {
    std::string metric;
    double in_float = 0;
    double quantized = 0;
    size_t images = 0;
  };

  std::optional<double> int8_share;  ///< Null if the model is not quantized.
  std::optional<Score> score;
  std::optional<double> snr_db;
  std::optional<std::string> estimate_for;
  std::optional<Drift> drift;
};

Answer accuracy_of(const LossFacts& facts, const Task& task);

}  // namespace edgewise
