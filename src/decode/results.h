#pragma once

#include "decode/detector.h"
#include "kernels/pixel/picture.h"

namespace edgewise {

struct Detection {
  int32_t class_index = 0;
  float score = 0;
  Box box{};
};

struct DecodeOptions {
  float score_threshold = 0.25F;
  float iou_threshold = 0.45F;
  int32_t max_detections = 300;
};

/// Keeps each candidate's best class, then suppresses within each class.
/// The result is best first, in input pixels.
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
