#pragma once

#include "data/labels.h"

// How a classifier fares against its labels. An offset is added to each label.

namespace edgewise {

/// A picture's label, and the classes that the model puts first.
class Ranking {
 public:
  Ranking() = default;  ///< No label is among its classes.
  Ranking(int32_t label, std::span<const RankedClass> classes);

  int32_t best() const { return best_[0].class_index; }
  /// The label's place among the best classes, or SIZE_MAX.
  size_t rank(int32_t offset) const;
  /// 0 if the label is not among them.
  float score(int32_t offset) const;

 private:
  int32_t label_ = 0;
  uint32_t count_ = 0;
  std::array<RankedClass, 5> best_{};
};

int64_t count_within(std::span<const Ranking> rankings, size_t ranks, int32_t offset);

/// 1 for labels that lack the model's background class, -1 for those that count from 1, or else 0.
int32_t likely_label_offset(std::span<const Ranking> rankings, std::span<const Truth> truths,
                            const Description& model, Reporter& reporter);

/// Throws an Error if a stated offset cannot be right.
void check_label_offset(int32_t offset, std::span<const Truth> truths, const Description& model);

}  // namespace edgewise
