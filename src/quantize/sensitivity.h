#pragma once

#include "quantize/judge.h"

// What each rounding of a quantized graph would do if it were the only one.

namespace edgewise {

/// A place where a quantized graph rounds: a node's weights, or a tensor.
struct RoundingSite {
  ValueId value = 0;  ///< In the float graph. For weights, their node's output.
  bool weights = false;
  Type storage;
  /// Where its own error is measured: after the activation, if only that reads the value.
  ValueId seen = 0;
};

/// Leaves out the tensors that only copy levels, and those that saturate in place of a ReLU.
std::vector<RoundingSite> rounding_sites(const Graph& real, const Graph& quantized);

struct Impact {
  RoundingSite site;
  Difference local;
  std::vector<Difference> results;  ///< For each of the judge's parts.
  bool is_estimated = false;        ///< The results are a share of a group's.
};

/// Runs the float graph from each site on. Weights are rounded to the nearest of their levels:
/// fitted ones would be blamed for the earlier errors that they cancel.
///
/// More sites than `most_runs` are measured in groups of neighbours, whose noise they share by
/// their local errors. The rest of the runs go to single sites, those with the largest shares
/// first.
std::vector<Impact> measure_impacts(const Judge& judge, const Graph& real,
                                    std::vector<RoundingSite> sites, const SampleSet& samples,
                                    int threads, Reporter& reporter, size_t most_runs);

/// How `--precision` can name the site: by its tensor, or else by its node.
std::string name_for_flag(const Graph& real, const Dataflow& flow, const RoundingSite& site);

}  // namespace edgewise
