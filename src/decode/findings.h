#pragma once

#include "base/function_ref.h"
#include "decode/chip_heads.h"
#include "decode/mask.h"

namespace edgewise {

struct Keypoint {
  Point position{};
  std::optional<float> visibility;
};

struct Detection {
  int32_t class_index = 0;
  float score = 0;
  Box box{};  ///< Around the rotated box, where there is one.
  std::optional<RotatedBox> rotated_box = {};
  std::vector<Keypoint> keypoints = {};
  std::optional<Mask> mask = {};
  std::optional<int64_t> track = {};  ///< The same for one object from frame to frame.
  Box smooth_box{};                   ///< With a track, where its filter has the object.
};

struct RankedClass {
  int32_t class_index = 0;
  float score = 0;
};

/// What a sample's outputs mean. Each decoder fills its own part.
struct Findings {
  std::vector<Detection> detections;
  std::vector<RankedClass> classes;
  std::vector<Shape> shapes;                    ///< Of the outputs, if there is no decoder.
  std::vector<std::vector<float>> values = {};  ///< For each of those; empty unless they are few.
};

/// Gives a class's name.
using Labels = FunctionRef<std::string(int32_t)>;

/// Moves them as mirroring their image would.
void mirror(Findings& findings, int64_t width);

/// What is not set here is as in the user's graph, or else 0.25, 0.45 and 300.
/// Rotated boxes may have a ProbIoU of 0.7, as in Ultralytics.
struct DecodeOptions {
  std::optional<float> score_threshold;
  std::optional<float> iou_threshold;
  std::optional<int32_t> max_detections;
  size_t classes = 5;  ///< How many of a classifier's are listed.
  bool masks = true;
  bool every_class = false;        ///< As in Selection, even if the graph keeps only the best.
  std::vector<int32_t> only = {};  ///< The classes that are kept; if there are none, all.

  bool keeps(int32_t class_index) const { return only.empty() || contains(only, class_index); }
};

/// What a model has computed for one item, as float32.
struct Decodable {
  std::span<const ConstView> heads;
  std::span<const ConstView> outputs;
  Layout layout = Layout::nchw;
  std::optional<Placement> placement = {};  ///< Without one, positions are in the input's pixels.
  bool is_from_chip = false;                ///< A chip may leave the last activation to the host.
  ChipHeads* unread = nullptr;              ///< If set, `heads` are its views.

  /// `tensors` are the heads, and then so many outputs.
  static Decodable from_chip(std::span<const ConstView> tensors, size_t outputs, Layout layout,
                             const std::optional<Placement>& placement) {
    return {tensors.first(tensors.size() - outputs), tensors.last(outputs), layout, placement,
            true};
  }
};

}  // namespace edgewise
