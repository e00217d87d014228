#pragma once

#include "decode/findings.h"

namespace edgewise {

/// Where a sigmoid makes a map's values probabilities.
enum class Squash { none, before_resize, after_resize };
constexpr auto names(Squash) { return std::array{"none", "before-resize", "after-resize"}; }

/// A head's values, wherever its layout puts them.
struct Cells {
  const float* first = nullptr;
  int64_t channels = 1, height = 1, width = 1;
  int64_t channel_step = 0, row_step = 0, column_step = 0;

  /// `axes` are those of channels, rows and columns in NCHW order, or -1.
  Cells(ConstView head, Layout layout, const std::array<int32_t, 3>& axes);
  /// Throws Invalid unless those are all the axes that matter in one of `heads`.
  static void check(std::span<const Shape> heads, int32_t index, Layout layout,
                    const std::array<int32_t, 3>& axes, int64_t channels);

  const float* at(int64_t y, int64_t x) const { return first + y * row_step + x * column_step; }
};

/// A head with values all over the input, and how the graph enlarges it. Pairs are x, then y.
struct DenseMap {
  int32_t index = 0;  ///< Among the heads.
  std::array<int32_t, 3> axes{1, 2, 3};
  int32_t channels = 1;
  std::array<int32_t, 2> size{};    ///< Of the graph's output.
  std::array<int32_t, 2> extent{};  ///< Of its input.
  Point gain{1, 1};                 ///< From a pixel of the output to a cell of the head.
  Point shift{};
  Squash sigmoid = Squash::none;
  bool is_chosen = false;  ///< The graph gives each pixel's class, and those cannot be blended.

  Cells cells(const Decodable& item) const { return {item.head(index), item.layout, axes}; }
  /// One value for each of the image's pixels; of two channels, the second's lead. As uint8, 255
  /// stands for 1.
  Tensor values(const Decodable& item, DType dtype) const;
  /// The best channel for each, or of one channel whether it exceeds a half.
  PixelMap classes(const Decodable& item) const;
  void check(std::span<const Shape> heads, Layout layout) const;

  static void fields(auto& self, auto&& field) {
    field("index", self.index);
    field("axes", self.axes);
    field("channels", self.channels);
    field("size", self.size);
    field("extent", self.extent);
    field("gain", self.gain);
    field("shift", self.shift);
    field("sigmoid", self.sigmoid);
    field("chosen", self.is_chosen);
  }
};

/// A class map has a byte for each pixel.
inline constexpr int32_t most_map_classes = 256;

}  // namespace edgewise
