#pragma once

#include "data/labels.h"
#include "diagnose/doctor/frame_faults.h"
#include "diagnose/saved_tensors.h"

namespace edgewise {

enum class RankedBy { labels, reference, confidence, nothing };
constexpr auto names(RankedBy) {
  return std::array{"labels", "reference", "confidence", "nothing"};
}

/// The pictures on which a model is tried, and what is known of their right results.
struct TrialSet {
  SampleSet samples;
  std::vector<Truth> truths = {};
  std::optional<SavedTensors> reference = {};
  std::optional<int32_t> label_offset = {};
  std::optional<FrameReading> frames = {};  ///< Where the pictures are a camera's raw frames.
  std::vector<size_t> order = {};           ///< The samples that can be read, shuffled.
  RankedBy ranked_by = RankedBy::nothing;

  /// With frames read as they really are.
  Picture picture(size_t index) const;
};

/// What a model with one picture input gets for `picture` under `recipe`.
Sample sample_for(const Picture& picture, const Model& model, const Recipe& recipe);

}  // namespace edgewise
