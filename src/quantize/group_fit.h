#pragma once

#include "quantize/patches.h"

namespace edgewise {

/// One group of a convolution as a least-squares problem. Its matrices have a row for each position
/// in a patch, and a column for each filter.
class GroupFit {
 public:
  /// With `refit`, the target moves from `weights` to those that best
  /// give the float outputs from the quantized inputs, which cancels some of the earlier error.
  GroupFit(const Patches& patches, int64_t group, const Matrix& weights, bool refit,
           ThreadPool& pool);

  const Matrix& target() const { return target_; }
  /// How much of a filter's refit is taken, from 0 to 1.
  float trust(int64_t filter) const { return trust_[filter]; }
  /// Of the input at that position.
  float variance(int64_t position) const { return variances_[position]; }
  /// The variance that rounding at a step of 1 adds to an output, with error feedback.
  double rounding_noise() const;

  /// The target in whole steps of each filter's scale, from `-top` to `top`. Weights are rounded in
  /// turn, the most important first, and each makes up for the errors so far. With `pair_safe`, two
  /// neighbours never add up to more than 128.
  Matrix rounded(std::span<const float> scales, float top, bool pair_safe, ThreadPool& pool) const;

 private:
  void factor(const Matrix& covariance, double damping, ThreadPool& pool);
  void move_target(const Matrix& correlation, std::span<const double> residuals, double chance,
                   ThreadPool& pool);

  Matrix target_;
  std::vector<float> trust_;
  std::vector<float> variances_;
  std::vector<int64_t> order_;  ///< The positions by rising variance, as `factor_` has them.
  Matrix factor_;               ///< Of the damped covariance.
};

}  // namespace edgewise
