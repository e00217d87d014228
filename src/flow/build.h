#pragma once

#include "base/thread_pool.h"
#include "flow/model_file.h"
#include "report/report.h"

// The verbs that write a model.

namespace edgewise {

struct BuildOptions {
  ModelOptions model;
  Path output;                           ///< For `convert`, a folder.
  std::vector<std::string> calibration;  ///< As SampleSet takes them.
  int threads = available_threads();
};

struct QuantizationSummary {
  size_t samples = 0;
  double int8_mac_share = 0;
  /// Of the worst head or output, against the source model on a few calibration samples.
  double snr_db = 0;
};

struct BuildResult {
  Description description;
  std::optional<QuantizationSummary> quantization;
  std::vector<Path> files;
};

BuildResult parse_model(const BuildOptions& options, Reporter& reporter);
BuildResult optimize_model(const BuildOptions& options, Reporter& reporter);
BuildResult compile_model(const BuildOptions& options, Reporter& reporter);
BuildResult convert_model(const BuildOptions& options, Reporter& reporter);

Table describe(const QuantizationSummary& summary);

}  // namespace edgewise
