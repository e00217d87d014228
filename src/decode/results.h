#pragma once

#include "decode/level.h"
#include "kernels/pixel/picture.h"

namespace edgewise {

struct Detection {
  int32_t class_index = 0;
  float score = 0;
  Box box{};  ///< Around the rotated box, where there is one.
  std::optional<RotatedBox> rotated_box = {};
  std::vector<Keypoint> keypoints = {};
};

/// What is not set here is as in the user's graph, or else 0.25, 0.45 and 300.
/// Rotated boxes may overlap by 0.7, as in Ultralytics.
struct DecodeOptions {
  std::optional<float> score_threshold;
  std::optional<float> iou_threshold;
  std::optional<int32_t> max_detections;
};

/// Keeps each candidate's best class, then suppresses within each class, unless the graph's own
/// selection differs. The result is best first, in input pixels.
std::vector<Detection> detect(const Detector& detector, std::span<const ConstView> heads,
                              Layout layout, const DecodeOptions& options);

/// Moves boxes from input pixels to the original picture's, and clips them to it.
void map_to_picture(std::span<Detection> detections, const Placement& placement);

/// A model whose one output scores each class.
struct Classifier {
  int32_t classes = 0;
  bool gives_logits = false;  ///< The graph does not end in a softmax or sigmoid.

  static void fields(auto& self, auto&& field) {
    field("classes", self.classes);
    field("gives_logits", self.gives_logits);
  }
};

struct RankedClass {
  int32_t class_index = 0;
  float score = 0;
};

/// The `count` best classes, best first. Logits go through a softmax.
std::vector<RankedClass> classify(const Classifier& classifier, ConstView output, size_t count);

}  // namespace edgewise
