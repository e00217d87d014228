#pragma once

#include <cmath>

#include "ir/model.h"
#include "pipeline/divergence.h"
#include "quantize/difference.h"

namespace edgewise {

/// The least signal-to-noise ratios, in decibels, at which two runs agree. docs/troubleshooting.md
/// gives the reasons.
namespace tolerance {
inline constexpr double other_runtime = 40;
inline constexpr double rewrite = 60;
inline constexpr double rounding = 10;
inline constexpr double same_integers = 80;
}  // namespace tolerance

/// One result of a model, over all samples.
struct ResultError {
  std::string name;
  Difference difference = {};
  bool same_shape = true;
};

/// How one run of a model agrees with another, in every value. A Judge instead weighs what decides
/// accuracy.
struct Agreement {
  std::string name;
  std::string against;
  double tolerance_db = 0;
  std::vector<ResultError> results = {};
  size_t samples = 0;
  size_t worst_sample = 0;
  std::optional<Divergence> divergence = {};

  /// The results that are added next belong to that sample.
  void begin(size_t sample);
  void add(const std::string& result, const Tensor& found, const Tensor& expected);
  /// A head's values lie far from zero, which would flatter them, so only their spread is signal.
  void add_head(const std::string& result, const Tensor& found, const Tensor& expected);
  /// For a head of logits alone. Those below `floor` all say that there is no object.
  void add_logits(const std::string& result, const Tensor& found, const Tensor& expected,
                  float floor = -9);
  /// In a table of candidates, the scores count apart: the large would hide the small. In a list
  /// of chosen results the order does not count, because rows with nearly equal scores may swap.
  void add_output(const std::string& result, const Tensor& found, const Tensor& expected,
                  const Description& model);

  /// Of the worst result.
  double snr_db() const;
  double max_error() const;
  bool passes() const { return snr_db() >= tolerance_db; }

 private:
  void merge(const std::string& result, const std::optional<Difference>& difference);

  size_t sample_ = 0;
  double worst_db_ = HUGE_VAL;
};

/// 0 for tensors of different sizes.
double snr_of(const ResultError& error);

}  // namespace edgewise
