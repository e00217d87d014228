#pragma once

#include "base/thread_pool.h"
#include "data/frames.h"
#include "pipeline/model_file.h"
#include "pipeline/quantize_flags.h"

namespace edgewise {

using GivenFlags = std::vector<std::pair<std::string, std::optional<std::string>>>;

struct BuildOptions {
  ModelOptions model;
  Path output;                           ///< For `convert` and for a bundle, a folder.
  std::vector<std::string> calibration;  ///< As SampleSet takes them.
  Trust trust = Trust::no;
  QuantizeFlags quantize;
  int threads = available_threads();
  std::optional<Path> config;        ///< For `hb_mapper` or `hb_compile`.
  std::optional<Path> model_script;  ///< For Hailo's compiler.
  bool writes_report = false;
  bool shows_pictures = false;  ///< In the report.
  /// All but those for the output and threads, as typed, for the commands in a report.
  GivenFlags given_flags;
  Path scratch;  ///< A folder that is gone after the verb, so those commands cannot name it.
  bool compare = false;  ///< For `parse`.
  std::vector<std::string> compare_samples;
};

}  // namespace edgewise
