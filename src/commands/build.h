#pragma once

#include "pipeline/compare.h"
#include "pipeline/quantization.h"
#include "pipeline/vendor_build.h"
#include "report/segments.h"

// The verbs that write a model.

namespace edgewise {

struct BuildResult {
  Description description;
  std::vector<SegmentSummary> segments;
  std::optional<Verdict> verdict;  ///< For an NPU.
  std::optional<QuantizationSummary> quantization;
  SourceComparison comparison;
  std::vector<Path> files;
  bool may_build = false;  ///< It is `convert`'s, for an NPU.
  std::optional<VendorBuild> build = {};

  /// What is measured of a build counts, rather than what was estimated.
  bool fits() const {
    if (build && build->best().measured) return build->fits();
    return comparison.agrees && !(quantization && quantization->finds_nothing);
  }
};

BuildResult parse_model(const BuildOptions& options, Reporter& reporter);
BuildResult optimize_model(const BuildOptions& options, Reporter& reporter);
BuildResult compile_model(const BuildOptions& options, Reporter& reporter);
BuildResult convert_model(const BuildOptions& options, Reporter& reporter);

/// With no files yet. It reports what the job's target makes of the model.
BuildResult result_of(const Job& job, Reporter& reporter);

}  // namespace edgewise
