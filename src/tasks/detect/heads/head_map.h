#pragma once

#include "cut/network.h"

namespace edgewise {

/// An image's size, x then y.
using InputSize = std::array<int64_t, 2>;

/// Part of a tensor, seen as channels over a grid of cells.
struct HeadMap {
  ValueId value = 0;
  int64_t channels = 0;
  int64_t height = 0;
  int64_t width = 0;
  Strip place;          ///< Of its first channel; the role and the head are not set.
  int64_t anchors = 0;  ///< Above 0 if they have an axis of their own; `channels` are then one's.
  std::optional<Activation> activation = {};  ///< What the graph goes on to apply.
  int64_t listed_columns = 0;                 ///< Of the list that the graph makes of it, if any.
  std::optional<Role> stated = {};            ///< By the user.

  /// All of an NCHW tensor.
  static HeadMap whole(ValueId value, const Shape& shape);

  /// Its channels for each of `count` anchors, or 0 if they do not divide.
  int64_t per_anchor(int64_t count) const;
  /// The strip from `channel` on. Its head is the map's value, until `number_heads`.
  Strip strip(Role role, int64_t channel, int64_t anchor_count) const;
};

/// The maps of one size, with the stride that gives that size.
struct Scale {
  int32_t stride = 0;
  std::vector<HeadMap> maps;

  /// With no strips yet.
  Grid grid(int64_t anchors, float offset) const;
};

/// Finest first. Maps keep their order within a scale.
std::vector<Scale> group_by_scale(std::span<const HeadMap> maps, InputSize input);

/// A detector and the values that it reads.
struct Heads {
  Detector detector;
  std::vector<ValueId> values;

  /// Turns the strips' heads from values into indices of `values`.
  void number_heads();
  /// Joins a detector of one stride to those so far. False if it is of another kind.
  bool add_level(const Detector& level);
  /// For each value, its role and its stride alone.
  std::vector<CutPoint> roles() const;
};

}  // namespace edgewise
