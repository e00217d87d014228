#pragma once

#include "decode/level.h"
#include "decode/mask.h"

namespace edgewise {

struct Detection {
  int32_t class_index = 0;
  float score = 0;
  Box box{};  ///< Around the rotated box, where there is one.
  std::optional<RotatedBox> rotated_box = {};
  std::vector<Keypoint> keypoints = {};
  std::optional<Mask> mask = {};
};

/// What is not set here is as in the user's graph, or else 0.25, 0.45 and 300.
/// Rotated boxes may have a ProbIoU of 0.7, as in Ultralytics.
struct DecodeOptions {
  std::optional<float> score_threshold;
  std::optional<float> iou_threshold;
  std::optional<int32_t> max_detections;
  size_t classes = 5;  ///< How many of a classifier's are listed.
  bool masks = true;
  bool every_class = false;  ///< As in Selection, even if the graph keeps only the best.
};

/// Keeps each candidate's best class, then suppresses within each class, unless the graph's own
/// selection differs. The result is best first. It is in the placed picture's pixels and clipped to
/// it, or without one in the input's.
std::vector<Detection> detect(const Detector& detector, std::span<const ConstView> heads,
                              Layout layout, const DecodeOptions& options,
                              const std::optional<Placement>& placement = {});

/// What gives that probability through a sigmoid. It is finite for 0 and 1 too.
float logit_of(float probability);

/// Moves all but the mask from input pixels to the picture's, and clips it to the picture.
void map_to_picture(Detection& detection, const Placement& placement);

/// A model whose one output scores each class, or the second of two.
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

/// The same for a chip's scores, which are logits if the graph's softmax was left to the host.
std::vector<RankedClass> classify_from_chip(Classifier classifier, const Tensor& scores,
                                            size_t count);

/// What a sample's outputs mean. At most one of the first two lists is set, by the kind of model.
struct Findings {
  std::optional<std::vector<Detection>> detections;
  std::optional<std::vector<RankedClass>> classes;
  std::vector<Shape> shapes;  ///< Of the outputs, where neither list is set.
};

}  // namespace edgewise
