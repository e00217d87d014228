#pragma once

#include "data/coco_masks.h"
#include "data/samples.h"

namespace edgewise {

struct LabelledObject {
  int32_t class_index = 0;
  std::array<double, 4> box{};  ///< Left, top, width, height.
  bool crowd = false;
  std::optional<double> area = {};
  std::vector<Polygon> outlines = {};
  std::optional<Mask> mask = {};
  std::vector<std::array<double, 3>> keypoints = {};  ///< With 0 last for one that is not marked.
};

/// What a picture shows.
struct Truth {
  int64_t id = 0;
  int32_t class_index = 0;  ///< For a classifier.
  std::vector<LabelledObject> objects = {};
  bool relative = false;  ///< Positions are shares of the picture's sides.

  Truth in_pixels(PictureSize size) const;
};

struct LabelPaths {
  Path images;
  /// A file or a folder. Without one, labels are the pictures' folders, or YOLO's beside them.
  std::optional<Path> labels;
};

/// Narrows `samples`, which are those in `paths.images`, to the labelled ones, and gives each one's
/// truth.
std::vector<Truth> keep_labelled(SampleSet& samples, const LabelPaths& paths,
                                 const Description& model, Reporter& reporter);

/// Whether the model has room for a background class before those that the labels name.
bool may_lack_background(std::span<const Truth> truths, const Description& model);

}  // namespace edgewise
