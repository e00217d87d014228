#pragma once

#include "decode/box.h"
#include "decode/detector.h"

namespace edgewise {

/// The candidates of one stride, numbered by anchor, then row, then column.
class Level {
 public:
  /// Level `index` of float32 `heads`.
  Level(const Detector& detector, size_t index, std::span<const ConstView> heads, Layout layout);

  int64_t candidates() const { return grid_.anchors * grid_.cells(); }
  /// The candidate's column and row.
  Point cell(int64_t candidate) const;
  /// A value as the network gives it.
  const float& raw(Role role, int64_t candidate, int64_t channel) const {
    return values(role, candidate)[channel];
  }

  /// Along x or y; 0 without anchors.
  float anchor_size(int64_t candidate, int axis) const;
  /// Before any rotation.
  Box box(int64_t candidate) const;
  RotatedBox rotated_box(int64_t candidate) const;
  Keypoint keypoint(int64_t candidate, int64_t index) const;

  /// 1 for a head without objectness.
  float objectness(int64_t candidate) const;
  float class_probability(int64_t candidate, int32_t class_index) const;
  float score(int64_t candidate, int32_t class_index) const;
  /// The first class with the largest raw value, if that is above `floor`.
  std::optional<int32_t> best_class(int64_t candidate, float floor) const;

 private:
  struct Values {
    const float* first;
    int64_t step;
    const float& operator[](int64_t channel) const { return first[channel * step]; }
  };
  struct Placed {
    const float* data = nullptr;
    Strip strip;
  };

  Values values(Role role, int64_t candidate) const;
  Values class_values(int64_t candidate) const;
  /// The box's two ends along x or y.
  std::array<float, 2> extent(int64_t candidate, int axis) const;

  const Detector& detector_;
  const Grid& grid_;
  std::span<const Anchor> anchors_;
  std::array<Placed, names(Role{}).size()> placed_;  ///< By role.
};

}  // namespace edgewise
