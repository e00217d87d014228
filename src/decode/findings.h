#pragma once

#include "base/document.h"
#include "base/function_ref.h"
#include "base/lists.h"
#include "decode/chip_heads.h"
#include "decode/mask.h"

namespace edgewise {

class SecondStage;
struct CropResult;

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
  std::optional<Quad> polygon = {};
  std::shared_ptr<const CropResult> then = {};
};

struct RankedClass {
  int32_t class_index = 0;
  float score = 0;
};

enum class MapKind { classes, matte, depth };
constexpr auto names(MapKind) { return std::array{"classes", "matte", "depth"}; }

/// A value for each of the image's pixels: float32 for depth, and otherwise uint8.
struct PixelMap {
  MapKind kind;
  Tensor values;
  std::vector<RankedClass> regions = {};  ///< With their shares of the pixels, largest first.
  float coverage = 0;                     ///< A matte's mean, from 0 to 1.
  Range range = {};                       ///< Of depths.
  std::string name = cat(kind);

  ImageSize size() const { return {values.shape()[1], values.shape()[0]}; }
};

struct Letter {
  int32_t class_index = 0;
  float score = 0;
  float position = 0;  ///< As a share of the input's width.
};

struct TextLine {
  TextLine(std::vector<Letter> read, std::span<const std::string> characters);

  std::vector<Letter> letters;
  std::string text;
  float score = 0;  ///< The letters' mean.
};

/// What a sample's outputs mean. Each decoder fills its own part.
struct Findings {
  std::vector<Detection> detections;
  std::vector<RankedClass> classes;
  std::vector<Shape> shapes;                    ///< Of the outputs, if there is no decoder.
  std::vector<std::vector<float>> values = {};  ///< For each of those; empty unless they are few.
  std::vector<PixelMap> maps = {};
  std::optional<TextLine> line = {};
  std::vector<float> embedding = {};  ///< Of length 1.

  /// The first of that kind, which must be there.
  const PixelMap& map(MapKind kind) const {
    return *std::ranges::find(maps, kind, &PixelMap::kind);
  }
};

/// What a second model finds in a detection's crop.
struct CropResult {
  Findings findings;
  Document entry;
  std::string caption;
};

/// Gives a class's name.
using Labels = FunctionRef<std::string(int32_t)>;

/// Moves them as mirroring their image would.
void mirror(Findings& findings, int64_t width);
/// A map in another size, by the nearest pixel.
Tensor resampled(const Tensor& map, ImageSize size);

/// What is not set here is as in the user's graph, or else 0.25, 0.45 and 300.
/// Rotated boxes may have a ProbIoU of 0.7, as in Ultralytics.
struct DecodeOptions {
  std::optional<float> score_threshold = {};
  std::optional<float> iou_threshold = {};
  std::optional<int32_t> max_detections = {};
  size_t classes = 5;  ///< How many of a classifier's are listed.
  bool masks = true;
  bool every_class = false;        ///< As in Selection, even if the graph keeps only the best.
  std::vector<int32_t> only = {};  ///< The classes that are kept; if there are none, all.
  const SecondStage* then = nullptr;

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
  std::span<const std::string> class_names = {};

  ConstView head(size_t index) const {
    if (unread != nullptr) unread->read(index);
    return heads[index];
  }

  /// `tensors` are the heads, and then so many outputs.
  static Decodable from_chip(std::span<const ConstView> tensors, size_t outputs, Layout layout,
                             const std::optional<Placement>& placement) {
    return {tensors.first(tensors.size() - outputs), tensors.last(outputs), layout, placement,
            true};
  }
};

}  // namespace edgewise
