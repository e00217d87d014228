#pragma once

#include <span>
#include <string_view>

#include "kernels/pixel/image.h"
#include "kernels/pixel/yuv.h"

namespace edgewise {

/// Pixels that belong to someone else, in any camera's format. The constructors throw Invalid if
/// the bytes are too few.
class Frame {
 public:
  /// Where one of R, G, B or Y, U, V lies. The shifts halve a position where pixels share it.
  struct Component {
    const uint8_t* first = nullptr;
    int64_t pitch = 0;
    int64_t step = 1;
    int x_shift = 0;
    int y_shift = 0;

    int64_t column(int64_t x) const { return (x >> x_shift) * step; }
    const uint8_t* row(int64_t y) const { return first + (y >> y_shift) * pitch; }
  };

  explicit Frame(const Image& image);
  Frame(const Camera& camera, std::string_view bytes);
  /// NV12 in two planes.
  Frame(const Camera& camera, std::string_view luma, std::string_view chroma, int64_t chroma_pitch);

  const Camera& camera() const { return camera_; }
  ImageSize size() const { return {camera_.width, camera_.height}; }
  const std::array<Component, 3>& components() const { return components_; }
  ColorMatrix to_rgb() const;
  ColorMatrix from_rgb() const;

  YuvStandard standard = YuvStandard::bt601;

 private:
  Camera camera_;
  std::array<Component, 3> components_;
};

/// What such a camera would give for the image, at the image's size and with no padding.
/// Pixels that share U and V get their mean.
std::string capture(const Image& image, const Camera& camera);
/// The same from a frame in RGB, or much faster from planes that already hold the camera's YUV.
void capture(const Frame& image, const Camera& camera, std::span<std::byte> bytes);

Image to_image(const Frame& frame);

}  // namespace edgewise
