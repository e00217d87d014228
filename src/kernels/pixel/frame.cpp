#include "kernels/pixel/frame.h"

#include <bit>

#include "base/integers.h"
#include "kernels/formulas.h"

namespace edgewise {
namespace {

const uint8_t* start_of(std::string_view bytes, int64_t needed, std::string_view what) {
  require(std::ssize(bytes) >= needed, what, " needs ", needed, " bytes, and has ", bytes.size());
  return reinterpret_cast<const uint8_t*>(bytes.data());
}

/// Rounding first, and clamping integers, lets compilers vectorize it.
uint8_t level_of(float value) {
  const int32_t level = std::bit_cast<int32_t>(value + formulas::rounding_bias) -
                        static_cast<int32_t>(formulas::rounding_bias_bits);
  return static_cast<uint8_t>(std::clamp(level, 0, UINT8_MAX));
}

void spread(const uint8_t* __restrict from, int64_t count, int64_t step, uint8_t* __restrict to) {
#pragma GCC unroll 8
  for (int64_t x = 0; x < count; ++x) to[x * step] = from[x];
}

/// Row `y` of a component, each of whose values stands for a block of `Side` columns.
template <int Side, bool Repacks>
void capture_row(const Frame& image, int64_t y, int64_t rows, int own_part,
                 std::array<float, 4> weights, uint8_t* __restrict to) {
  const auto [width, height] = image.size();
  std::array<std::array<const uint8_t*, 2>, 3> from{};
  for (int c = 0; c < 3; ++c) {
    const Frame::Component& own = image.components()[c];
    from[c] = {own.row(y), own.row(std::min(y + rows, height) - 1)};
  }
  const auto value = [&](int64_t left, int64_t right) {
    const auto mean = [&](int c) {
      const auto [upper, lower] = from[c];
      if (Side == 1) return static_cast<float>(upper[left]);
      return 0.25F * static_cast<float>(upper[left] + upper[right] + lower[left] + lower[right]);
    };
    if constexpr (Repacks) {
      const auto [upper, lower] = from[own_part];
      return static_cast<uint8_t>(
          Side == 1 ? upper[left]
                    : (upper[left] + upper[right] + lower[left] + lower[right] + 2) / 4);
    }
    return level_of(weights[0] * mean(0) + weights[1] * mean(1) + weights[2] * mean(2) +
                    weights[3]);
  };
  const int64_t step = Repacks ? 1 : image.components()[0].step;
  const int64_t whole = width / Side;
  for (int64_t x = 0; x < whole; ++x) to[x] = value(x * Side * step, (x * Side + Side - 1) * step);
  if (width % Side != 0) to[whole] = value((width - 1) * step, (width - 1) * step);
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
  return is_yuv(camera_.format) ? yuv_to_rgb(camera_.range, standard) : ColorMatrix();
}

ColorMatrix Frame::from_rgb() const {
  if (camera_.format == PixelFormat::gray) return rgb_to_yuv(YuvRange::full);
  return is_yuv(camera_.format) ? rgb_to_yuv(camera_.range, standard) : ColorMatrix();
}

void capture(const Frame& image, const Camera& camera, std::span<std::byte> bytes) {
  const auto [width, height] = image.size();
  const Frame frame(camera.sized(width, height),
                    {reinterpret_cast<const char*>(bytes.data()), bytes.size()});
  const ColorMatrix matrix = frame.from_rgb();
  const bool repacks = is_yuv(image.camera().format);
  std::array<uint8_t, 4096> small{};
  std::vector<uint8_t> large(width > std::ssize(small) ? width : 0);
  uint8_t* values = large.empty() ? small.data() : large.data();
  for (int c = 0; c < (camera.format == PixelFormat::gray ? 1 : 3); ++c) {
    const Frame::Component own = frame.components()[c];
    const auto whole = repacks ? capture_row<1, true> : capture_row<1, false>;
    const auto halved = repacks ? capture_row<2, true> : capture_row<2, false>;
    const int64_t count = ceil_div(width, int64_t{1} << own.x_shift);
    for (int64_t y = 0, rows = 1 << own.y_shift; y < height; y += rows) {
      auto* row = const_cast<uint8_t*>(own.row(y));
      (own.x_shift == 0 ? whole : halved)(image, y, rows, c, matrix.rows[c],
                                          own.step == 1 ? row : values);
      if (own.step > 1) spread(values, count, own.step, row);
    }
  }
}

std::string capture(const Image& image, const Camera& camera) {
  std::string bytes(camera.sized(image.width, image.height).frame_bytes(), '\0');
  capture(Frame(image), camera, std::as_writable_bytes(std::span(bytes)));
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
