#pragma once

#include "tensor/shape.h"

namespace edgewise {

enum class PixelFormat { rgb, bgr, gray, rgbx, yuv444, nv12, yuy2, i420 };
constexpr auto names(PixelFormat) {
  return std::array{"rgb", "bgr", "gray", "rgbx", "yuv444", "nv12", "yuy2", "i420"};
}

constexpr bool is_yuv(PixelFormat format) { return format >= PixelFormat::yuv444; }
/// Whether neighbouring pixels share their U and V.
constexpr bool is_subsampled(PixelFormat format) { return format > PixelFormat::yuv444; }

/// BT.601 with luma from 0 to 255, or from 16 to 235.
enum class YuvRange { full, video };
constexpr auto names(YuvRange) { return std::array{"full", "video"}; }

/// How an application's frames lie in memory.
struct Camera {
  PixelFormat format = PixelFormat::rgb;
  YuvRange range = YuvRange::video;
  Layout layout = Layout::nhwc;  ///< With `nchw`, each of three full channels is a plane.
  int32_t width = 0;
  int32_t height = 0;
  int32_t row_stride = 0;  ///< In bytes; 0 if rows have no padding.

  bool may_be_planar() const {
    return format == PixelFormat::rgb || format == PixelFormat::bgr ||
           format == PixelFormat::yuv444;
  }
  /// Of the first plane.
  int64_t pixel_bytes() const;
  int64_t pitch() const;
  int64_t frame_bytes() const;
  /// The same kind of frames in another size, with no padding.
  Camera sized(int64_t new_width, int64_t new_height) const;

  /// The flags that state it.
  std::string flags() const;

  bool operator==(const Camera& other) const = default;

  static void fields(auto& self, auto&& field) {
    field("format", self.format);
    field("range", self.range);
    field("layout", self.layout);
    field("width", self.width);
    field("height", self.height);
    field("row_stride", self.row_stride);
  }
};

/// Throws Invalid unless frames can lie so.
void check_camera(const Camera& camera);

}  // namespace edgewise
