#pragma once

#include "base/function_ref.h"
#include "decode/level.h"
#include "tasks/detect/heads/probe.h"

namespace edgewise {

/// Checks readings of a scale against what the tail computes. Where a reading leaves numbers open,
/// such as anchors, it takes them from a few candidates and then checks them on all.
class LevelProver {
 public:
  LevelProver(const TailProber& tail, std::span<const ValueId> ends, InputSize input);

  /// `reading` with its boxes' coding filled in, if the tail gives each value of each candidate, in
  /// rows that start at `first_row` or at 0.
  std::optional<Detector> prove(Detector reading, int64_t first_row);

 private:
  /// Adjacent columns, and one row for each candidate.
  struct Place {
    const Sheet* matrix = nullptr;
    int64_t first_row = 0;
    int64_t column = 0;
    int64_t anchors = 1;  ///< Above 1 if a cell's anchors are adjacent rows.
    int64_t cells = 0;

    int64_t row(int64_t candidate) const {
      return first_row +
             (anchors > 1 ? candidate % cells * anchors + candidate / cells : candidate);
    }
  };

  std::optional<Place> locate(const Grid& grid, int64_t columns,
                              FunctionRef<bool(const Place&)> accept) const;
  std::optional<Place> locate_values(const Grid& grid, int64_t columns,
                                     FunctionRef<float(int64_t candidate, int32_t column)> expected,
                                     float unit = 1, float tolerance = 1e-5F) const;
  Level level_of(const Detector& reading) const { return {reading, 0, heads_, Layout::nchw}; }
  std::span<const Tensor> at_zero();

  /// `unit` is what the tail gives for a probability of 1.
  bool has_scores(const Detector& reading, float unit) const;
  bool prove_scores(Detector& reading) const;
  bool prove_boxes(Detector& reading);
  bool prove_keypoints(Detector& reading);
  /// The sum of the boxes' relative errors, if all are within the tolerance.
  std::optional<float> box_error(const Detector& reading, const Place& place,
                                 const BoxFormat& format) const;
  void fit_anchors(Detector& reading, const Place& place, const BoxFormat& format);
  bool near(float found, float expected, float magnitude) const;

  const TailProber& tail_;
  InputSize input_;
  Probe random_;
  std::optional<Probe> zero_;
  std::vector<ConstView> heads_;
  std::vector<Sheet> matrices_;
  float precision_;  ///< Of the tail's constants, relative to their size.
  int64_t first_row_ = 0;
};

}  // namespace edgewise
