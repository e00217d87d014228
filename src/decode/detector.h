#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/document.h"
#include "decode/listing.h"
#include "decode/painter.h"

// What a detector's head tensors hold. docs/detectors.md gives the formulas.

namespace edgewise {

enum class DetectorTask { detect, segment, pose, obb };
constexpr auto names(DetectorTask) { return std::array{"detect", "segment", "pose", "obb"}; }

enum class BoxCoding {
  dfl,
  anchor,
  distance,
  exp,
  anchor_exp,
  prior,
  tanh,
  pixels,
  exp_distance,
  table
};
constexpr auto names(BoxCoding) {
  return std::array{"dfl",   "anchor", "distance", "exp",          "anchor_exp",
                    "prior", "tanh",   "pixels",   "exp_distance", "table"};
}

constexpr bool needs_anchors(BoxCoding coding) {
  return coding == BoxCoding::anchor || coding == BoxCoding::anchor_exp ||
         coding == BoxCoding::prior;
}

/// What a tensor at the cut holds. `all` is several of the others in one tensor.
enum class Role {
  features,
  box,
  classes,
  all,
  objectness,
  keypoints,
  angle,
  mask_coefficients,
  mask_prototypes
};
constexpr auto names(Role) {
  return std::array{"features",       "box",       "class", "all",
                    "objectness",     "keypoints", "angle", "mask_coefficients",
                    "mask_prototypes"};
}

/// A tensor that passes from the network to its tail, under the user's own names.
struct CutPoint {
  std::string tensor;
  std::string node;
  Role role = Role::features;
  std::optional<int32_t> stride;
  Shape shape;

  static void fields(auto& self, auto&& field) {
    field("tensor", self.tensor);
    field("node", self.node);
    field("role", self.role);
    field("stride", self.stride);
    field("shape", self.shape);
  }
};

/// Where one role's values lie in a head tensor, counted in elements of its NCHW form.
struct Strip {
  Role role = Role::box;
  int32_t head = 0;
  int64_t first = 0;
  int64_t anchor_step = 0;
  int64_t row_step = 0;
  int64_t column_step = 0;
  int64_t channel_step = 0;

  /// In a map of NCHW `shape`, from `channel` on, with each anchor `per_anchor` channels further.
  static Strip in_map(Role role, int32_t head, const Shape& shape, int64_t channel = 0,
                      int64_t per_anchor = 0);

  /// The same values in a head tensor that a graph of `layout` stores with the shape `stored`.
  Strip stored_in(const Shape& stored, Layout layout) const;

  static void fields(auto& self, auto&& field) {
    field("role", self.role);
    field("head", self.head);
    field("first", self.first);
    field("anchor_step", self.anchor_step);
    field("row_step", self.row_step);
    field("column_step", self.column_step);
    field("channel_step", self.channel_step);
  }
};

/// The cells of one stride. Pairs are x, then y.
struct Grid {
  int32_t height = 0;
  int32_t width = 0;
  int32_t anchors = 1;
  std::array<float, 2> step{};    ///< In pixels. Priors need not lie a whole stride apart.
  std::array<float, 2> offset{};  ///< The point in a cell, from 0 to 1, that boxes refer to.
  std::vector<Strip> strips;
  float gain = 1;  ///< Multiplies distances, or widens a centre's sigmoid about the cell's middle.

  int64_t cells() const { return int64_t{height} * width; }
  /// The input's pixels that they cover.
  std::array<float, 2> extent() const {
    return {step[0] * static_cast<float>(width), step[1] * static_cast<float>(height)};
  }
  const Strip* find(Role role) const;

  static void fields(auto& self, auto&& field) {
    field("height", self.height);
    field("width", self.width);
    field("anchors", self.anchors);
    field("step", self.step);
    field("offset", self.offset);
    field("strips", self.strips);
    field("gain", self.gain);
  }
};

/// What makes a class's value a probability; `none` if it already is one.
enum class Activation { sigmoid, softmax, none };
constexpr auto names(Activation) { return std::array{"sigmoid", "softmax", "none"}; }

/// A score is the product of the objectness and the class's probability, each to its power.
struct Scoring {
  Activation activation = Activation::sigmoid;
  bool background = false;  ///< The first class channel stands for no object and is not counted.
  float objectness_power = 1;
  float class_power = 1;
  bool background_last = false;  ///< It is the last channel instead.

  int32_t first_class() const { return background && !background_last ? 1 : 0; }
  bool operator==(const Scoring& other) const = default;

  static void fields(auto& self, auto&& field) {
    field("activation", self.activation);
    field("background", self.background);
    field("objectness_power", self.objectness_power);
    field("class_power", self.class_power);
    field("background_last", self.background_last);
  }
};

/// A keypoint lies at `(gain * t + cell + offset) * stride`. A third value is its visibility.
struct KeypointCoding {
  int32_t count = 0;
  int32_t values = 2;
  float gain = 1;
  float offset = 0;
  bool in_anchors = false;  ///< `gain * t` counts anchors' sizes, not strides.

  bool operator==(const KeypointCoding& other) const = default;

  static void fields(auto& self, auto&& field) {
    field("count", self.count);
    field("values", self.values);
    field("gain", self.gain);
    field("offset", self.offset);
    field("in_anchors", self.in_anchors);
  }
};

/// `sigmoid` is `(sigmoid(t) - 0.25) * pi`.
enum class AngleCoding { sigmoid, radians };
constexpr auto names(AngleCoding) { return std::array{"sigmoid", "radians"}; }

/// How the user's graph ends: with every candidate, with the best scores, or with suppression.
enum class Tail { dense, topk, nms };
constexpr auto names(Tail) { return std::array{"dense", "topk", "nms"}; }

/// Which candidates become detections, as far as the graph says.
struct Selection {
  Tail tail = Tail::dense;
  std::optional<float> score_threshold;
  std::optional<float> iou_threshold;
  std::optional<int32_t> max_detections;
  std::optional<int32_t> max_per_class;
  bool across_classes = false;  ///< Boxes suppress those of other classes too.
  bool every_class = false;     ///< A candidate counts with each of its classes, not just its best.

  static void fields(auto& self, auto&& field) {
    field("tail", self.tail);
    field("score_threshold", self.score_threshold);
    field("iou_threshold", self.iou_threshold);
    field("max_detections", self.max_detections);
    field("max_per_class", self.max_per_class);
    field("across_classes", self.across_classes);
    field("every_class", self.every_class);
  }
};

/// Width and height in input pixels.
using Anchor = std::array<float, 2>;

/// All that is needed to turn a detector's head tensors into boxes.
struct Detector {
  static constexpr std::string_view key = "detector";
  static constexpr auto tasks = names(DetectorTask{});
  static constexpr bool reads_heads = true;

  DetectorTask task = DetectorTask::detect;
  int32_t classes = 0;
  std::vector<int32_t> strides;
  std::optional<std::vector<std::vector<Anchor>>> anchors;  ///< For each stride.
  BoxCoding box_coding = BoxCoding::dfl;
  std::optional<int32_t> reg_max;  ///< Bins for each side of a dfl box; 1 for plain distances.
  std::optional<std::array<float, 4>> variances;  ///< What scales x, y, w and h against a prior.
  bool y_first = false;                           ///< A box's channels are y, x, h, w.
  Scoring scoring;
  std::optional<int32_t> masks;  ///< The last head tensor then holds the prototypes.
  std::optional<KeypointCoding> keypoints;
  std::optional<AngleCoding> angle;
  Selection selection;
  std::optional<BoxFormat> format;  ///< Of a `table`, whose one grid is a row of all candidates.
  std::optional<Listing> listing;
  std::vector<Grid> grids;  ///< For each stride.
  int32_t batch = 1;        ///< The items in each head tensor. The grids describe one.

  /// How many values of that role a candidate has.
  int64_t channels(Role role) const;
  bool selects_results() const { return selection.tail != Tail::dense; }
  /// Fills in the `grids`, which a file of version 1 lacks.
  void upgrade(std::span<const Shape> heads, Layout layout);
  void check(std::span<const Shape> heads, Layout layout) const;
  void decode(const Decodable& item, const DecodeOptions& options, Findings& findings) const;
  static void put_findings(Document& json, const Findings& findings, Labels labels);
  static std::string caption(const Findings& findings, Labels labels);
  static void draw(Painter& painter, const Findings& findings);

  static void fields(auto& self, auto&& field) {
    field("task", self.task);
    field("classes", self.classes);
    field("strides", self.strides);
    field("anchors", self.anchors);
    field("box_coding", self.box_coding);
    field("reg_max", self.reg_max);
    field("variances", self.variances);
    field("y_first", self.y_first);
    field("scoring", self.scoring);
    field("masks", self.masks);
    field("keypoints", self.keypoints);
    field("angle", self.angle);
    field("selection", self.selection);
    field("format", self.format);
    field("listing", self.listing);
    field("grids", self.grids);
    field("batch", self.batch);
  }
};

/// Keeps each candidate's best class, then suppresses within each class, unless the graph's own
/// selection differs. The result is best first. It is in the placed image's pixels and clipped to
/// it, or without one in the input's.
std::vector<Detection> detect(const Detector& detector, std::span<const ConstView> heads,
                              Layout layout, const DecodeOptions& options,
                              const std::optional<Placement>& placement = {},
                              ChipHeads* unread = nullptr);

/// Moves all but the mask from input pixels to the image's, and clips it to the image.
void map_to_image(Detection& detection, const Placement& placement);
/// Applies the options to what another decoder has found, best first, and maps it to the image.
void narrow(Findings& findings, const DecodeOptions& options,
            const std::optional<Placement>& placement);

}  // namespace edgewise
