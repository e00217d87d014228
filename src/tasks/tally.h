#pragma once

#include "tasks/scoreboard.h"

namespace edgewise {

/// A scoreboard whose metrics follow from sums over the samples.
class Tally : public Scoreboard {
 public:
  void resize(size_t samples) final { counts_.resize(samples); }
  void add(size_t index, const Findings& findings, const Truth& truth) final {
    counts_[index] = count(findings, truth);
  }
  Metrics metrics(size_t count, size_t added) const final;
  double own_score(size_t index) const final;
  double smooth_score(size_t index) const override { return own_score(index) / 100; }

 protected:
  using Counts = std::vector<double>;

  /// Safe to call from several threads.
  virtual Counts count(const Findings& findings, const Truth& truth) const = 0;
  virtual Metrics rate(const Counts& sums) const = 0;

  /// Over the first samples.
  Counts sums(size_t samples = SIZE_MAX) const;
  const Counts& counts_of(size_t index) const { return counts_[index]; }
  /// 100 if there is nothing to get right.
  static double percent(double part, double whole) { return whole > 0 ? 100 * part / whole : 100; }

 private:
  std::vector<Counts> counts_;
};

}  // namespace edgewise
