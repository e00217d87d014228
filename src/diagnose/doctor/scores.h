#pragma once

#include "tasks/detect/labels/average_precision.h"

// How good one picture's results are, from 0 to 1. Unlike top-1 and mAP they change smoothly, so
// that a few pictures can tell two recipes apart.

namespace edgewise {

/// The Dice coefficient, with each detection weighed by its score and its overlap.
double detection_score(const Matches& matches);

/// From the label's rank and Brier's score, which does not reward mere confidence.
double class_score(std::span<const RankedClass> classes, int32_t label);

/// How far two results say the same.
double agreement(const Findings& a, const Findings& b);

/// How a series of scores exceeds another for the same pictures.
struct Lead {
  /// Takes as many pairs as both have.
  Lead(std::span<const double> ahead, std::span<const double> behind);

  size_t pairs = 0;
  double gain = 0;    ///< The mean difference.
  double share = 0;   ///< That over the leader's mean.
  double sigmas = 0;  ///< That over its standard error.
};

}  // namespace edgewise
