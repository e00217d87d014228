#include "tensor/camera.h"

#include "base/integers.h"

namespace edgewise {

int64_t Camera::pixel_bytes() const {
  if (may_be_planar()) return layout == Layout::nchw ? 1 : 3;
  if (format == PixelFormat::rgbx) return 4;
  return format == PixelFormat::yuy2 ? 2 : 1;
}

int64_t Camera::pitch() const {
  if (row_stride != 0) return row_stride;
  return round_up(width, is_subsampled(format) ? 2 : 1) * pixel_bytes();
}

int64_t Camera::frame_bytes() const {
  if (format == PixelFormat::nv12 || format == PixelFormat::i420) {
    return pitch() * (height + ceil_div(height, 2));
  }
  return pitch() * height * (layout == Layout::nchw ? 3 : 1);
}

Camera Camera::sized(int64_t new_width, int64_t new_height) const {
  return {format, range, layout, static_cast<int32_t>(new_width), static_cast<int32_t>(new_height)};
}

std::string Camera::flags() const {
  return cat("--input-type ", format, is_yuv(format) ? cat(" --input-range ", range) : "",
             may_be_planar() ? cat(" --input-layout ", layout) : "", " --frame-size ", width, "x",
             height, row_stride != 0 ? cat(" --row-stride ", row_stride) : "");
}

void check_camera(const Camera& camera) {
  constexpr int32_t longest = 1 << 24;
  require(
      camera.width > 0 && camera.height > 0 && camera.width <= longest && camera.height <= longest,
      "a frame cannot be ", camera.width, "x", camera.height);
  require(camera.layout == Layout::nhwc || camera.may_be_planar(), camera.format,
          " has only one layout");
  const int64_t least = camera.sized(camera.width, camera.height).pitch();
  require(camera.pitch() >= least, "a row of ", camera.width, " pixels of ", camera.format, " has ",
          least, " bytes, which is more than the stride of ", camera.row_stride);
  require(camera.format != PixelFormat::i420 || camera.pitch() % 2 == 0,
          "the row stride of i420 must be even");
}

}  // namespace edgewise
