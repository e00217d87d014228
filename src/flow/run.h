#pragma once

#include "flow/runner.h"

namespace edgewise {

struct RunOptions {
  ModelOptions model;
  std::vector<std::string> samples;  ///< As SampleSet takes them.
  std::optional<Stage> stage;        ///< By default the file's last.
  DecodeOptions decode;
  std::optional<Path> output;
  std::optional<Path> dump_layers;
  int threads = available_threads();
};

struct SampleResult {
  std::string input;
  Findings findings;
};

struct RunResult {
  Description description;
  std::vector<SampleResult> samples;
  std::vector<Path> files;
};

RunResult run_model(const RunOptions& options, Reporter& reporter);

}  // namespace edgewise
