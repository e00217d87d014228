#pragma once

#include "data/class_matching.h"
#include "data/coco_masks.h"
#include "data/label_pairing.h"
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

/// What an image shows.
struct Truth {
  /// The `size` of labels whose positions are shares of the image's sides.
  static constexpr ImageSize shares{1, 1};

  int64_t id = 0;
  int32_t class_index = 0;  ///< Of the whole image.
  Numbering numbering = Numbering::stated;
  std::vector<LabelledObject> objects = {};
  std::optional<ImageSize> size = {};  ///< Of the image that was labelled, if that is stated.
  std::string text = {};
  /// A value for each pixel: in a file, which is read only when it is needed, or the float model's.
  std::optional<Path> file = {};
  std::optional<Tensor> values = {};

  /// Gives the objects the model's classes for the data set's, and drops those that have none.
  void adopt(const ClassMatch& match);
  /// For the image as it is now. Throws an Error if it is not the labelled one, or that resized.
  Truth in_pixels(ImageSize actual) const;
};

struct LabelPaths {
  Path images;  ///< A folder, a list, or a data set's YAML.
  /// A file or a folder. Without one, labels are the images' folders, or YOLO's beside them.
  std::optional<Path> labels;
  std::optional<Path> dataset = {};  ///< For a reader, either of those if it is a YAML.
};

/// By the path that a file gives for each image.
using NamedTruths = std::map<std::string, Truth>;
/// One for each image, or null for an image with no label.
using Truths = std::vector<std::optional<Truth>>;

/// Throws an Error if `file`, which gave `labels`, names none of the images.
Truths paired(const ImageSet& images, NamedTruths labels, const Path& file, Reporter& reporter);

/// Those in `images`. Of a data set, they are its `val` split.
SampleSet samples_to_evaluate(const Model& model, const Path& images, Trust trust,
                              Reporter& reporter);

/// Narrows `samples`, which are those in `paths.images`, to the labelled ones, and gives each one's
/// truth.
std::vector<Truth> keep_labelled(SampleSet& samples, LabelPaths paths,
                                 FunctionRef<Truths(const ImageSet&, const LabelPaths&)> read);

}  // namespace edgewise
