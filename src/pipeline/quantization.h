#pragma once

#include "base/table.h"
#include "pipeline/job.h"
#include "quantize/quantizer.h"
#include "tasks/task.h"

namespace edgewise {

struct QuantizationSummary {
  size_t samples = 0;
  double int8_mac_share = 0;
  /// Of the worst head or output, against the source model on a few samples, if there are any.
  std::optional<double> snr_db;
  /// The target, unless it computes with our very integers.
  std::optional<std::string> estimate_for;
  bool finds_nothing = false;  ///< Where the float detector is sure of some objects.
  std::optional<Drift> drift;
  std::string drift_in_words;  ///< A sentence.
  bool is_damaged = false;
  size_t held_out = 0;
  std::optional<double> held_out_db;
  std::vector<Attempt> attempts;
  std::vector<Raised> raised;
  std::optional<double> loss;  ///< With --max-loss, in points of the metric.
  std::vector<PrecisionRequest>
      for_vendor;  ///< As `precisions_for_vendor`, with those that were promoted.
};

/// What an activation may read. Other runtimes' integer layers cannot give it their unrounded sums.
enum class Sums { fused, rounded };

/// Adds the optimized and quantized stages to the job's file, by its target's scheme, and keeps the
/// samples that can be read.
QuantizationSummary quantize(Job& job, Reporter& reporter, Sums sums = Sums::fused);

/// Leaves a quantized archive as it is, unless flags, a config or another target say how to
/// quantize.
std::optional<QuantizationSummary> quantize_if_asked(Job& job, Reporter& reporter);

/// What the archive and the flags ask of a vendor's compiler beyond the user's config, node by
/// node.
std::vector<PrecisionRequest> precisions_for_vendor(Job& job, Reporter& reporter);

std::vector<Table> describe(const QuantizationSummary& summary);

}  // namespace edgewise
