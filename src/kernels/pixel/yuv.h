#pragma once

#include "tensor/camera.h"

namespace edgewise {

using Pixel = std::array<float, 3>;

/// An affine map of a pixel's three components. Each row ends in its constant.
struct ColorMatrix {
  std::array<std::array<float, 4>, 3> rows{{{1, 0, 0, 0}, {0, 1, 0, 0}, {0, 0, 1, 0}}};

  Pixel operator()(const Pixel& pixel) const;
};

/// The ITU's for standard definition, which chips and JPEG use, and for high and ultra-high.
enum class YuvStandard { bt601, bt709, bt2020 };

inline constexpr Pixel luma_weights{0.299F, 0.587F, 0.114F};  ///< By BT.601.
ColorMatrix rgb_to_yuv(YuvRange range, YuvStandard standard = YuvStandard::bt601);
ColorMatrix yuv_to_rgb(YuvRange range, YuvStandard standard = YuvStandard::bt601);

}  // namespace edgewise
