#pragma once

#include "ir/model.h"
#include "kernels/pixel/image.h"

namespace edgewise {

/// The flags that say what an application passes.
struct CameraFlags {
  bool featuremap = false;  ///< The input as it is, and no frames.
  std::optional<PixelFormat> format;
  std::optional<YuvRange> range;
  std::optional<Layout> layout;
  std::optional<ImageSize> size;
  std::optional<int32_t> row_stride;

  bool any() const { return format || range || layout || size || row_stride; }
};

/// Gives each image input its camera: the flags, over what it already has.
void apply_camera_flags(Description& description, const CameraFlags& flags, Reporter& reporter);

}  // namespace edgewise
