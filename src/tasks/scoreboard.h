#pragma once

#include "data/confusion.h"
#include "data/labels.h"

namespace edgewise {

/// In percent. The first is the task's main one.
using Metrics = std::vector<std::pair<std::string, double>>;

/// How one model's findings fare against the labels, sample by sample.
class Scoreboard {
 public:
  virtual ~Scoreboard() = default;

  virtual void resize(size_t samples) = 0;
  /// Safe to call from several threads. Both are in the image's pixels.
  virtual void add(size_t index, const Findings& findings, const Truth& truth) = 0;

  /// Over the first `count` samples, of which so many were `added`. Empty if their labels hold
  /// nothing.
  virtual Metrics metrics(size_t count, size_t added) const = 0;
  /// One sample's own figure, in percent.
  virtual double own_score(size_t index) const = 0;
  /// From 0 to 1. Unlike a metric it changes smoothly, so that a few samples can tell two runs
  /// apart.
  virtual double smooth_score(size_t index) const = 0;
  virtual Confusion confusion() const { return {}; }
  /// Each class's IoU, where that is measured; null for a class that is nowhere.
  virtual std::vector<std::optional<double>> class_overlaps() const { return {}; }

  /// The `label_offset` that the results plainly show.
  virtual int32_t likely_offset(std::span<const Truth> /*truths*/, Reporter& /*reporter*/) const {
    return 0;
  }
  /// Above 0 if they speak for an offset of 1, however few they are.
  virtual int64_t votes_for_offset(std::span<const Truth> /*truths*/) const { return 0; }

  int32_t label_offset = 0;
  bool is_against_float = false;  ///< Its results stand in for labels.
};

}  // namespace edgewise
