#pragma once

#include <cstdint>
#include <span>
#include <vector>

namespace edgewise {

/// Counts values in fixed memory, in one pass. The bins cover ±2^k and merge in pairs when k must
/// grow, which is exact: the counts do not depend on the order in which values arrive.
class Histogram {
 public:
  static constexpr int bins = 8192;

  /// Leaves out zeros, which every quantization holds exactly. Adds nothing and returns false if a
  /// value is NaN or infinite.
  [[nodiscard]] bool add(std::span<const float> values);

  /// The extremes, with zero always between them.
  float min() const { return min_; }
  float max() const { return max_; }
  uint64_t count(int bin) const { return counts_[bin]; }
  double width() const;
  double centre(int bin) const;

 private:
  void grow_to(int exponent);

  int exponent_ = -100;
  float min_ = 0;
  float max_ = 0;
  std::vector<uint64_t> counts_ = std::vector<uint64_t>(bins);
};

}  // namespace edgewise
