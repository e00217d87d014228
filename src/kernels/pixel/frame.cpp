#include "kernels/pixel/frame.h"

#include "base/integers.h"
#include "kernels/formulas.h"

namespace edgewise {
namespace {

const uint8_t* start_of(std::string_view bytes, int64_t needed, std::string_view what) {
  require(std::ssize(bytes) >= needed, what, " needs ", needed, " bytes, and has ", bytes.size());
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

uint8_t level_of(float value) {
  return static_cast<uint8_t>(std::clamp(value, 0.0F, 255.0F) + formulas::rounding_bias -
                              formulas::rounding_bias);
}

/// Of the image's pixels in the block of that size at (x, y).
Pixel mean_at(const Image& image, int64_t x, int64_t y, int64_t width, int64_t height) {
  Pixel mean{};
  const float share = 1 / static_cast<float>(width * height);
  for (int64_t row = y; row < y + height; ++row) {
    for (int64_t column = x; column < x + width; ++column) {
      const int64_t at =
          std::min(row, image.height - 1) * image.width + std::min(column, image.width - 1);
      for (int c = 0; c < 3; ++c) mean[c] += share * static_cast<float>(image.rgb[3 * at + c]);
    }
  }
  return mean;
}

}  // namespace

Frame::Frame(const Image& image)
    : Frame(Camera().sized(image.width, image.height),
            {reinterpret_cast<const char*>(image.rgb.data()), image.rgb.size()}) {}

Frame::Frame(const Camera& camera, std::string_view bytes) : camera_(camera) {
  check_camera(camera);
  const uint8_t* first = start_of(bytes, camera.frame_bytes(), "the frame");
  const int64_t pitch = camera.pitch();
  const int64_t plane = pitch * camera.height;
  components_.fill({first, pitch, camera.pixel_bytes()});
  for (int64_t c = 1; c < 3; ++c) {
    Component& own = components_[c];
    switch (camera.format) {
      case PixelFormat::gray: break;
      case PixelFormat::nv12: own = {first + plane + c - 1, pitch, 2, 1, 1}; break;
      case PixelFormat::yuy2: own = {first + 2 * c - 1, pitch, 4, 1, 0}; break;
      case PixelFormat::i420:
        own = {first + plane + (c - 1) * ceil_div(camera.height, 2) * pitch / 2, pitch / 2, 1, 1,
               1};
        break;
      default: own.first += c * (camera.layout == Layout::nchw ? plane : 1);
    }
  }
  if (camera.format == PixelFormat::bgr) std::swap(components_[0], components_[2]);
}

Frame::Frame(const Camera& camera, std::string_view luma, std::string_view chroma,
             int64_t chroma_pitch)
    : camera_(camera) {
  check_camera(camera);
  require(camera.format == PixelFormat::nv12, "only nv12 comes in two planes");
  require(chroma_pitch >= round_up(camera.width, 2) && chroma_pitch <= INT32_MAX, "a row of ",
          camera.width, " pixels does not fit a chroma stride of ", chroma_pitch);
  const uint8_t* pairs =
      start_of(chroma, chroma_pitch * ceil_div(camera.height, 2), "the chroma plane");
  components_ = {
      {{start_of(luma, camera.pitch() * camera.height, "the luma plane"), camera.pitch()},
       {pairs, chroma_pitch, 2, 1, 1},
       {pairs + 1, chroma_pitch, 2, 1, 1}}};
}

ColorMatrix Frame::to_rgb() const {
  return is_yuv(camera_.format) ? yuv_to_rgb(camera_.range) : ColorMatrix();
}

std::string capture(const Image& image, const Camera& camera) {
  const Camera own = camera.sized(image.width, image.height);
  std::string bytes(own.frame_bytes(), '\0');
  const Frame frame(own, bytes);
  const bool gray = own.format == PixelFormat::gray;
  ColorMatrix matrix;
  if (gray || is_yuv(own.format)) matrix = rgb_to_yuv(gray ? YuvRange::full : own.range);
  for (int c = 0; c < (gray ? 1 : 3); ++c) {
    const Frame::Component& component = frame.components()[c];
    const int64_t width = int64_t{1} << component.x_shift;
    const int64_t height = int64_t{1} << component.y_shift;
    for (int64_t y = 0; y < image.height; y += height) {
      char* row = bytes.data() + (reinterpret_cast<const char*>(component.row(y)) - bytes.data());
      for (int64_t x = 0; x < image.width; x += width) {
        row[component.column(x)] =
            static_cast<char>(level_of(matrix(mean_at(image, x, y, width, height))[c]));
      }
    }
  }
  return bytes;
}

Image to_image(const Frame& frame) {
  const auto [width, height] = frame.size();
  Image image{width, height, {}};
  image.rgb.reserve(width * height * 3);
  const ColorMatrix matrix = frame.to_rgb();
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      Pixel stored{};
      for (int c = 0; c < 3; ++c) {
        stored[c] = frame.components()[c].row(y)[frame.components()[c].column(x)];
      }
      for (const float value : matrix(stored)) image.rgb.push_back(level_of(value));
    }
  }
  return image;
}

}  // namespace edgewise
