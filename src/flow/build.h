#pragma once

#include "base/thread_pool.h"
#include "flow/compare.h"
#include "flow/model_file.h"
#include "report/report.h"
#include "report/segments.h"

// The verbs that write a model.

namespace edgewise {

struct BuildOptions {
  ModelOptions model;
  Path output;                           ///< For `convert`, a folder.
  std::vector<std::string> calibration;  ///< As SampleSet takes them.
  int threads = available_threads();
  std::optional<Path> config;        ///< For `hb_mapper` or `hb_compile`.
  std::optional<Path> model_script;  ///< For Hailo's compiler.
  bool compare = false;              ///< For `parse`.
  std::vector<std::string> compare_samples;
};

struct QuantizationSummary {
  size_t samples = 0;
  double int8_mac_share = 0;
  /// Of the worst head or output, against the source model on a few samples, if there are any.
  std::optional<double> snr_db;
};

struct BuildResult {
  Description description;
  std::vector<SegmentSummary> segments;
  std::optional<QuantizationSummary> quantization;
  std::vector<OutputError> comparison;
  std::vector<Path> files;
};

BuildResult parse_model(const BuildOptions& options, Reporter& reporter);
BuildResult optimize_model(const BuildOptions& options, Reporter& reporter);
BuildResult compile_model(const BuildOptions& options, Reporter& reporter);
BuildResult convert_model(const BuildOptions& options, Reporter& reporter);

Table describe(std::span<const OutputError> comparison);
Table describe(const QuantizationSummary& summary);

}  // namespace edgewise
