#pragma once

#include "pipeline/runnable.h"

namespace edgewise {

struct RunOptions {
  ModelOptions model;
  std::vector<std::string> samples;  ///< As SampleSet takes them.
  std::optional<Stage> stage;        ///< By default the file's `default_stage`.
  std::optional<RunDevice> device;
  DecodeOptions decode;
  Trust trust = Trust::no;
  std::optional<Path> output;
  std::optional<Path> dump_layers;
  int threads = available_threads();
};

struct SampleResult {
  std::string input;
  Findings findings;
};

/// Gets each result as soon as it is there, so that none need be kept.
using ResultSink = FunctionRef<void(const SampleResult&, const Description&)>;

struct RunResult {
  std::vector<Path> files;
  std::optional<RunDevice> device = {};
};

RunResult run_model(const RunOptions& options, ResultSink deliver, Reporter& reporter);

}  // namespace edgewise
