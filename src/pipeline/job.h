#pragma once

#include "pipeline/build_options.h"
#include "pipeline/stage_run.h"
#include "targets/user_config.h"

namespace edgewise {

/// A model opened with the flags and the user's config files, and its calibration samples.
class Job {
 public:
  Job(BuildOptions given, Stage last_needed, Reporter& reporter);

  /// Finds the samples of --calib, or else of a config, if there are any.
  void find_samples(Reporter& reporter);
  /// Keeps those that can be read, and refuses them if they are plainly wrong.
  void read_samples(Reporter& reporter);

  /// That stage on a few of the samples, as far as its results are judged.
  StageRun run_briefly(Stage stage) const;

  Target target() const { return options.model.device.target.value_or(Target{}); }
  /// Throws an Error if neither a flag nor a config gives one.
  const Path& output() const;
  /// For a verb whose output would change one part of what `convert` has written.
  void warn_of_a_conversion_there(Reporter& reporter) const;
  /// All files that it has read.
  std::vector<Path> paths() const;

  /// The fit's verdict with the scales that it would share, reported too. Null for the CPU.
  std::optional<Verdict> judge(Reporter& reporter) const;

  /// For a verb that writes no bundle.
  void name_unused(Reporter& reporter) const;

  std::vector<std::unique_ptr<UserConfig>> configs;
  BuildOptions options;
  ModelFile file;
  std::optional<SampleSet> samples;
};

}  // namespace edgewise
