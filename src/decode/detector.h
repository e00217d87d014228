#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "decode/box.h"
#include "tensor/tensor.h"

namespace edgewise {

enum class Task { detect };
constexpr auto names(Task) { return std::array{"detect"}; }

enum class BoxCoding { dfl, anchor };
constexpr auto names(BoxCoding) { return std::array{"dfl", "anchor"}; }

/// What a tensor at the cut holds. `all` is an anchor head's boxes, objectness and classes.
enum class Role { features, box, classes, all };
constexpr auto names(Role) { return std::array{"features", "box", "class", "all"}; }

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

/// Width and height in input pixels.
using Anchor = std::array<float, 2>;

/// All that is needed to turn a detector's head tensors into boxes. For each stride in turn, the
/// tensors are the box and class logits (dfl) or one tensor with everything (anchor).
struct Detector {
  Task task = Task::detect;
  int32_t classes = 0;
  std::vector<int32_t> strides;
  std::optional<std::vector<std::vector<Anchor>>> anchors;  ///< For each stride.
  BoxCoding box_coding = BoxCoding::dfl;
  std::optional<int32_t> reg_max;  ///< Bins for each side of a dfl box.

  static void fields(auto& self, auto&& field) {
    field("task", self.task);
    field("classes", self.classes);
    field("strides", self.strides);
    field("anchors", self.anchors);
    field("box_coding", self.box_coding);
    field("reg_max", self.reg_max);
  }
};

/// Throws Invalid unless head tensors of these NCHW shapes are what `detector` reads.
void check_heads(const Detector& detector, std::span<const Shape> shapes);

/// The candidates of one stride, numbered by anchor, then row, then column.
class Level {
 public:
  /// Level `index` of float32 `heads`.
  Level(const Detector& detector, size_t index, std::span<const ConstView> heads, Layout layout);

  int64_t candidates() const { return anchor_count_ * cells_; }
  Box box(int64_t candidate) const;
  /// 1 for a head without objectness.
  float objectness(int64_t candidate) const;
  float class_logit(int64_t candidate, int32_t class_index) const;
  /// The first class with the largest logit, if that logit is above `floor`.
  std::optional<int32_t> best_class(int64_t candidate, float floor) const;

 private:
  struct Channels {
    const float* first = nullptr;
    int64_t step = 0;

    float operator[](int64_t channel) const { return first[channel * step]; }
  };

  struct Map {
    const float* data = nullptr;
    Strides strides;  ///< In NCHW order.

    Channels at(int64_t cell, int64_t channel) const {
      return {data + cell * strides[3] + channel * strides[1], strides[1]};
    }
  };

  Channels box_channels(int64_t candidate) const;
  Channels class_channels(int64_t candidate) const;

  int32_t classes_;
  int32_t bins_;
  float stride_;
  std::span<const Anchor> anchors_;
  int64_t anchor_count_ = 1;
  int64_t cells_ = 0;
  int64_t width_ = 0;
  Map boxes_;
  Map scores_;
};

/// In an anchor head, the x, y, w, h and objectness that precede each anchor's classes.
inline constexpr int32_t anchor_prefix = 5;

}  // namespace edgewise
