#include "data/transform/primitives.h"

#include <cmath>

#include "kernels/pixel/frame.h"

namespace edgewise::transform {
namespace {

Frame nv12_frame(std::string_view bytes, ImageSize size) {
  require(size.width % 2 == 0 && size.height % 2 == 0, "NV12 needs even sides, not ", size.width,
          "x", size.height);
  return {Camera{PixelFormat::nv12}.sized(size.width, size.height), bytes};
}

}  // namespace

ImageSize size_of(const Tensor& image) {
  const Shape& shape = image.shape();
  require(shape.rank() == 3 && shape.product() > 0, "it takes an image, not the shape ", shape);
  require(shape[2] <= 4 || shape[0] > 4, "it takes an image with its channels last, and ", shape,
          " has them first");
  return {shape[1], shape[0]};
}

Tensor affine(const Tensor& x, double gain, double offset) {
  Tensor result(x.converted(DType::float32).view());
  for (float& value : result.mutable_values<float>()) {
    value = static_cast<float>(value * gain + offset);
  }
  return result;
}

Tensor mixed(const Tensor& x, int axis, const Mix& rows, bool floors) {
  const int64_t channels = std::ssize(rows[0]) - 1;
  require(x.shape().rank() == 3 && x.shape()[axis] == channels, "it takes ",
          counted(channels, "channel"), " as ", axis == 0 ? "CHW" : "HWC", ", not the shape ",
          x.shape());
  Shape shape = x.shape();
  shape[axis] = std::ssize(rows);
  const Tensor source = x.converted(DType::float32);
  Tensor result(Type::float32(shape));
  const int64_t pixels = x.elements() / channels;
  const auto at = [&](int64_t pixel, int64_t channel, int64_t count) {
    return axis == 0 ? channel * pixels + pixel : pixel * count + channel;
  };
  const std::span<const float> from = source.values<float>();
  const std::span<float> to = result.mutable_values<float>();
  for (int64_t row = 0; row < shape[axis]; ++row) {
    for (int64_t pixel = 0; pixel < pixels; ++pixel) {
      double sum = 0;
      for (int64_t c = 0; c < channels; ++c) sum += rows[row][c] * from[at(pixel, c, channels)];
      sum += rows[row].back();
      to[at(pixel, row, shape[axis])] = static_cast<float>(floors ? std::floor(sum) : sum);
    }
  }
  return result;
}

Tensor window(const Tensor& image, int64_t left, int64_t top, ImageSize size, float fill) {
  const auto [width, height] = size_of(image);
  const int64_t channels = image.shape()[2];
  const Shape shape{size.height, size.width, channels};
  check_shape(shape);
  const Tensor source = image.converted(DType::float32);
  Tensor result(Type::float32(shape));
  float* to = result.mutable_view().as<float>();
  for (int64_t y = top; y < top + size.height; ++y) {
    for (int64_t x = left; x < left + size.width; ++x) {
      const bool inside = x >= 0 && x < width && y >= 0 && y < height;
      to = inside ? std::copy_n(&source.values<float>()[(y * width + x) * channels], channels, to)
                  : std::fill_n(to, channels, fill);
    }
  }
  return result;
}

Tensor subsampled(const Tensor& yuv) {
  const ImageSize size = size_of(yuv);
  const Tensor levels = yuv.converted(DType::uint8);
  Tensor result({DType::uint8, {(size.height + 1) / 2 * 3, size.width}, {}});
  const Frame frame = nv12_frame(result.bytes(), size);
  for (int c = 0; c < 3; ++c) {
    const Frame::Component& own = frame.components()[c];
    for (int64_t y = 0; y < size.height; y += 1 + own.y_shift) {
      for (int64_t x = 0; x < size.width; x += 1 + own.x_shift) {
        const int64_t at = own.row(y) - result.view().as<uint8_t>() + own.column(x);
        result.mutable_values<uint8_t>()[at] =
            levels.values<uint8_t>()[3 * (y * size.width + x) + c];
      }
    }
  }
  return result;
}

Tensor upsampled(const Tensor& nv12, ImageSize size) {
  require(2 * nv12.elements() == 3 * size.width * size.height, "the shape ", nv12.shape(),
          " is not that of a frame of ", size.width, "x", size.height);
  const Tensor levels = nv12.converted(DType::uint8);
  const Frame frame = nv12_frame(levels.bytes(), size);
  Tensor result({DType::uint8, {size.height, size.width, 3}, {}});
  auto* to = result.mutable_view().as<uint8_t>();
  for (int64_t y = 0; y < size.height; ++y) {
    for (int64_t x = 0; x < size.width; ++x) {
      for (const Frame::Component& own : frame.components()) *to++ = own.row(y)[own.column(x)];
    }
  }
  return result;
}

}  // namespace edgewise::transform
