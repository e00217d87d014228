#include "quantize/group_fit.h"

#include <cmath>
#include <numeric>
#include <utility>

namespace edgewise {

GroupFit::GroupFit(const Patches& patches, int64_t group, const Matrix& weights, bool refit,
                   ThreadPool& pool)
    : target_(weights), trust_(weights.columns()), order_(weights.rows()) {
  constexpr int64_t rows_at_once = 512;
  const int64_t rows = patches.count();
  const int64_t depth = weights.rows();
  const int64_t filters = refit ? weights.columns() : 0;
  const Matrix covariance(depth, depth);
  const Matrix correlation(depth, filters);
  std::vector<double> residuals(filters);
  const Matrix all_inputs(std::min(rows, rows_at_once), depth);
  const Matrix all_outputs(all_inputs.rows(), filters);
  for (int64_t first = 0; first < rows; first += rows_at_once) {
    const Matrix x = all_inputs.row_range(0, std::min(rows_at_once, rows - first));
    const Matrix y = all_outputs.row_range(0, x.rows());
    patches.take(group, first, x, y, pool);
    add_product(covariance, 1, x.transposed(), x, pool, Fill::upper_triangle);
    add_product(y, -1, x, weights, pool);
    add_product(correlation, 1, x.transposed(), y, pool);
    for (int64_t row = 0; row < y.rows(); ++row) {
      for (int64_t m = 0; m < filters; ++m) residuals[m] += y(row, m) * y(row, m);
    }
  }
  for (int64_t k = 0; k < depth; ++k) variances_.push_back(std::fmax(covariance(k, k), 0.0F));
  std::iota(order_.begin(), order_.end(), 0);
  std::stable_sort(order_.begin(), order_.end(),
                   [&](int64_t a, int64_t b) { return variances_[a] < variances_[b]; });
  // The fewer the rows, the less the covariance can be trusted.
  const double crowding = static_cast<double>(depth) / static_cast<double>(rows);
  factor(covariance, 0.005 + 0.05 * crowding, pool);
  if (refit) move_target(correlation, residuals, 1.5 * crowding, pool);
}

void GroupFit::factor(const Matrix& covariance, double damping, ThreadPool& pool) {
  const int64_t depth = covariance.rows();
  const double mean =
      std::accumulate(variances_.begin(), variances_.end(), 0.0) / static_cast<double>(depth);
  factor_ = Matrix(depth, depth);
  for (int attempt = 0; attempt < 4; ++attempt) {
    pool.for_each(depth, [&](int64_t i, int) {
      for (int64_t j = i; j < depth; ++j) {
        factor_(i, j) = covariance(std::min(order_[i], order_[j]), std::max(order_[i], order_[j]));
      }
      // The mean keeps the weights of inputs that were silent on these samples.
      factor_(i, i) += static_cast<float>(damping * (factor_(i, i) + mean));
    });
    if (factor_in_place(factor_, pool)) return;
    damping *= 10;
  }
  factor_ = Matrix(depth, depth);  // This leaves each weight to round by itself.
  for (int64_t i = 0; i < depth; ++i) factor_(i, i) = 1;
}

/// `chance` is the share of each filter's residual that a fit would explain even of pure noise. The
/// move shrinks by that much.
void GroupFit::move_target(const Matrix& correlation, std::span<const double> residuals,
                           double chance, ThreadPool& pool) {
  const int64_t filters = target_.columns();
  const Matrix move(target_.rows(), filters);
  std::vector<double> explained(filters);
  substitute(factor_, Sweep::forward, move, pool, [&](int64_t j, const float* carry) {
    for (int64_t m = 0; m < filters; ++m) {
      move(j, m) = (correlation(order_[j], m) - carry[m]) / factor_(j, j);
      explained[m] += move(j, m) * move(j, m);
    }
  });
  substitute(factor_, Sweep::backward, move, pool, [&](int64_t j, const float* carry) {
    for (int64_t m = 0; m < filters; ++m) move(j, m) = (move(j, m) - carry[m]) / factor_(j, j);
  });
  for (int64_t m = 0; m < filters; ++m) {
    trust_[m] = static_cast<float>(std::fmax(1 - chance * residuals[m] / explained[m], 0));
  }
  const Matrix weights = std::exchange(target_, Matrix(move.rows(), filters));
  for (int64_t j = 0; j < move.rows(); ++j) {
    for (int64_t m = 0; m < filters; ++m) {
      target_(order_[j], m) = weights(order_[j], m) + (trust_[m] > 0 ? trust_[m] * move(j, m) : 0);
    }
  }
}

double GroupFit::rounding_noise() const {
  double total = 0;
  for (int64_t j = 0; j < factor_.rows(); ++j) total += factor_(j, j) * factor_(j, j);
  return total / 12;
}

Matrix GroupFit::rounded(std::span<const float> scales, float top, bool pair_safe,
                         ThreadPool& pool) const {
  const int64_t filters = target_.columns();
  Matrix levels(target_.rows(), filters);
  const Matrix errors(target_.rows(), filters);
  const std::vector<float> no_partner(filters);
  substitute(factor_, Sweep::backward, errors, pool, [&](int64_t j, const float* carry) {
    const float* wanted = target_.row(order_[j]);
    const float* partner = pair_safe ? levels.row(order_[j] ^ 1) : no_partner.data();
    const float pivot = factor_(j, j);
    for (int64_t m = 0; m < filters; ++m) {
      const float steps =
          formulas::clamp((wanted[m] + carry[m] / pivot) / scales[m],
                          std::max(-top, -128 - partner[m]), std::min(top, 128 - partner[m]));
      const float level = steps + formulas::rounding_bias - formulas::rounding_bias;
      levels.row(order_[j])[m] = level;
      errors.row(j)[m] = wanted[m] - level * scales[m];
    }
  });
  return levels;
}

}  // namespace edgewise
