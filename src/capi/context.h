#pragma once

#include "capi/model.h"
#include "runtime/second_stage.h"
#include "video/video_run.h"

namespace edgewise::capi {

/// One input of a context: the caller's memory, or what frames have made.
struct Feed {
  const std::byte* borrowed = nullptr;
  const Type* type = nullptr;  ///< That of the model's size which it is set for.
  bool is_taken = false;       ///< The chip has the frame.
  bool is_misaligned = false;  ///< So `borrowed` is copied before each run.
  std::optional<Tensor> own;
  std::optional<FrameReader> reader;
  std::vector<bool> is_set;                          ///< For each item.
  std::vector<std::optional<Placement>> placements;  ///< For each item.

  void resize(const Type& other);
};

/// What an ew_result points into.
struct ResultParts {
  std::vector<ew_keypoint> keypoints;
  std::vector<int64_t> mask_runs;
  ew_result then{};
};

}  // namespace edgewise::capi

struct ew_context {
  ew_context(std::shared_ptr<const edgewise::capi::LoadedModel> model, int threads);

  /// Throws an Error if an input is not set.
  void run(bool all_outputs);
  // The results are made between these two.
  void clear_results();
  void publish_results();

  std::shared_ptr<const edgewise::capi::LoadedModel> loaded;
  int threads;
  edgewise::Session session;
  std::vector<edgewise::capi::Feed> feeds;
  std::vector<edgewise::ConstView> inputs;
  bool has_outputs = false;
  std::vector<ew_tensor> outputs;

  edgewise::DecodeOptions options;
  std::shared_ptr<const edgewise::capi::LoadedModel> second_model;
  std::unique_ptr<edgewise::SecondStage> second_stage;
  std::optional<edgewise::Image> pixels;  ///< Of the frame, where the results need them.
  edgewise::YuvStandard standard = edgewise::YuvStandard::bt601;
  std::optional<edgewise::Tracker> tracker;
  edgewise::ChipHeads given_heads;
  std::vector<edgewise::Findings> findings;  ///< For each item.
  std::string json;
  std::vector<ew_result> results;
  std::deque<edgewise::capi::ResultParts> result_parts;
  std::vector<std::vector<ew_tensor>> maps;  ///< For each item.

  std::optional<edgewise::VideoRun> video;
  std::optional<ew_video_frame> video_frame;
};
