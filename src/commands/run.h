#pragma once

#include "pipeline/runnable.h"
#include "runtime/results.h"
#include "runtime/second_stage.h"
#include "video/video_run.h"

namespace edgewise {

struct RunOptions {
  ModelOptions model;
  std::vector<std::string> samples;  ///< As SampleSet takes them, or one video.
  std::optional<Stage> stage;        ///< By default the file's `default_stage`.
  std::optional<RunDevice> device;
  DecodeOptions decode;
  std::vector<std::string> classes;  ///< By name or number.
  bool tracks = false;
  std::optional<Path> then;
  Trust trust = Trust::no;
  std::optional<Path> output;
  std::optional<Path> dump_layers;
  int threads = available_threads();
};

struct SampleResult {
  std::string input;
  Findings findings;
  Moment moment = {};
};

/// Gets each result as soon as it is there, so that none need be kept.
using ResultSink = FunctionRef<void(const SampleResult&, const Description&)>;

struct RunResult {
  std::vector<Path> files;
  std::optional<RunDevice> device = {};
  std::optional<VideoSummary> video = {};
};

/// The model of --then.
struct SecondModel {
  SecondModel(const RunOptions& options, const Description& first, Reporter& reporter);

  Runnable model;
  SecondStage stage;
};

/// With the flags checked against the model.
VideoOptions video_options(const RunOptions& options, const Description& model);

RunResult run_model(const RunOptions& given, ResultSink deliver, Reporter& reporter);

}  // namespace edgewise
