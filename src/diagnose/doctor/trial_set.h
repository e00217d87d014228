#pragma once

#include "data/labels.h"
#include "diagnose/doctor/frame_faults.h"
#include "diagnose/saved_tensors.h"

namespace edgewise {

enum class RankedBy { labels, reference, confidence, nothing };
constexpr auto names(RankedBy) {
  return std::array{"labels", "reference", "confidence", "nothing"};
}

/// The images on which a model is tried, and what is known of their right results.
struct TrialSet {
  SampleSet samples;
  std::vector<Truth> truths = {};
  std::optional<SavedTensors> reference = {};
  std::optional<int32_t> label_offset = {};
  std::optional<FrameReading> frames = {};  ///< Where the images are a camera's raw frames.
  std::vector<size_t> order = {};           ///< The samples that can be read, shuffled.
  RankedBy ranked_by = RankedBy::nothing;

  /// With frames read as they really are.
  Image image(size_t index) const;
};

/// What a model with one image input gets for `image` under `preprocessing`.
Sample sample_for(const Image& image, const Model& model, const Preprocessing& preprocessing);

}  // namespace edgewise
