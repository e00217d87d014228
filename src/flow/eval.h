#pragma once

#include "flow/runner.h"

namespace edgewise {

struct EvalOptions {
  ModelOptions model;
  Path images;
  Path labels;
  std::optional<Stage> stage;
  DecodeOptions decode{.score_threshold = 0.001F, .iou_threshold = 0.65F, .max_detections = 100};
  int threads = available_threads();
};

struct EvalResult {
  size_t samples = 0;
  /// `top1` and `top5`, or `map` and `map50`, in percent.
  std::vector<std::pair<std::string, double>> metrics;
};

EvalResult evaluate_model(const EvalOptions& options, Reporter& reporter);
/// Of the options' model, only the file's name is used.
EvalResult evaluate_model(const Runner& runner, const EvalOptions& options, Reporter& reporter);

}  // namespace edgewise
