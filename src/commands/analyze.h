#pragma once

#include "diagnose/layer_errors.h"
#include "pipeline/build_options.h"

namespace edgewise {

struct AnalyzeOptions {
  BuildOptions build;
  int samples = 4;
  int top = 12;
};

struct Analysis {
  size_t samples = 0;
  std::vector<std::string> parts;  ///< What the results are judged by.
  std::vector<Difference> results;
  std::vector<LayerError> layers;
  std::vector<std::string> fix;
  size_t top = 0;
};

/// Of an archive as it is quantized. A float model is quantized first, and so is any model for
/// which flags or a config say how.
Analysis analyze_model(const AnalyzeOptions& options, Reporter& reporter);

}  // namespace edgewise
