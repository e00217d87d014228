#pragma once

#include "capi/model.h"
#include "kernels/pixel/frame_reader.h"

namespace edgewise::capi {

/// One input of a context: the caller's memory, or what frames have made.
struct Feed {
  const std::byte* borrowed = nullptr;
  bool is_misaligned = false;  ///< So `borrowed` is copied before each run.
  std::optional<Tensor> own;
  std::optional<FrameReader> reader;
  std::vector<bool> is_set;                          ///< For each item.
  std::vector<std::optional<Placement>> placements;  ///< For each item.
};

/// What an ew_result points into.
struct ResultParts {
  std::optional<RotatedBox> rotated_box;
  std::vector<ew_keypoint> keypoints;
  std::vector<int64_t> mask_runs;
};

}  // namespace edgewise::capi

struct ew_context {
  ew_context(std::shared_ptr<const edgewise::capi::LoadedModel> model, int threads);

  /// Throws an Error if an input is not set.
  void run(bool all_outputs);

  std::shared_ptr<const edgewise::capi::LoadedModel> loaded;
  edgewise::Session session;
  std::vector<edgewise::capi::Feed> feeds;
  std::vector<edgewise::ConstView> inputs;
  bool has_outputs = false;
  std::vector<ew_tensor> outputs;

  edgewise::DecodeOptions options;
  std::vector<edgewise::Tensor> given_heads;
  std::vector<ew_result> results;
  std::vector<edgewise::capi::ResultParts> result_parts;
};
