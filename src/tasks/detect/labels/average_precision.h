#pragma once

#include "data/labels.h"

namespace edgewise {

/// What a detection and an object are compared by. Boxes are rotated where the model's are.
enum class Likeness { boxes, masks, keypoints };

/// From 0 to 1. For a crowd, it is the share of the detection that lies inside it.
double box_overlap(const Detection& found, const LabelledObject& object);

/// How one image's detections fare against its objects, at COCO's ten overlaps.
struct Matches {
  static constexpr int steps = 10;
  enum class Outcome : uint8_t { wrong, right, ignored };
  struct Entry {
    int32_t class_index = 0;
    float score = 0;
    std::array<Outcome, steps> outcomes{};
  };

  Matches() = default;
  /// `detections` are best first. Both are in pixels.
  Matches(std::span<const Detection> detections, const Truth& truth, Likeness likeness);

  int64_t image = 0;
  std::vector<Entry> entries;
  std::vector<int32_t> objects;  ///< The class of each that counts.
};

/// In percent.
struct AveragePrecision {
  double map = 0;    ///< Over the overlaps 0.5 to 0.95.
  double map50 = 0;  ///< At overlap 0.5.
};

/// COCO's metric over all object sizes, averaged over the classes that have objects.
/// Null if there are no objects at all.
std::optional<AveragePrecision> average_precision(std::span<const Matches> images);

}  // namespace edgewise
