#include "targets/device_form.h"

#include <cmath>
#include <opencv2/imgproc.hpp>

#include "decode/decoder.h"
#include "ir/emulator.h"
#include "kernels/pixel/frame.h"

namespace edgewise {
namespace {

/// Replaces each value by `convert(value, channel)`.
Tensor by_channel(const Tensor& tensor, const Port& port, auto convert) {
  const auto [channels, height, width] = port.image_size();
  const int64_t run = port.layout == Layout::nchw ? height * width : 1;
  Tensor result(tensor.converted(DType::float32).view());
  int64_t index = 0;
  for (float& value : result.mutable_values<float>()) {
    value = convert(value, static_cast<size_t>(index++ / run % channels));
  }
  return result;
}

/// What the integers of the port stand for.
Quantization levels_of(const Port& port) {
  return port.levels && !port.takes_pixels() ? *port.levels : Quantization{{1}, 0};
}

/// Visits the index of each of an image's bytes, and of its value in one item of the input.
void for_each_pixel_value(const Port& port, FunctionRef<void(int64_t, int64_t)> visit) {
  const auto [channels, height, width] = port.image_size();
  const bool is_reversed = port.preprocessing.value().color == Color::bgr;
  for (int64_t pixel = 0; pixel < height * width; ++pixel) {
    for (int64_t c = 0; c < 3; ++c) {
      const int64_t channel = (is_reversed ? 2 - c : c) % channels;
      visit(3 * pixel + c, port.layout == Layout::nchw ? channel * height * width + pixel
                                                       : pixel * channels + channel);
    }
  }
}

Image image_behind(const Tensor& item, const Port& port) {
  const auto [channels, height, width] = port.image_size();
  const Tensor pixels = pixels_behind(item, port);
  Image image{width, height, std::vector<uint8_t>(3 * width * height)};
  for_each_pixel_value(port, [&](int64_t byte, int64_t value) {
    image.rgb[byte] = cv::saturate_cast<uint8_t>(pixels.values<float>()[value]);
  });
  return image;
}

Camera camera_of(const DeviceTensor& input) {
  const DeviceImage& image = input.image.value();
  const Layout layout = input.layout.value_or(Layout::nchw);
  auto [items, channels, height, width] = as_nchw(input.shape, layout).as<4>();
  // With its channels last, such a frame's shape counts two rows as one.
  const bool is_planar_yuv = image.format == PixelFormat::nv12 || image.format == PixelFormat::i420;
  if (is_planar_yuv && layout == Layout::nhwc) height *= 2;
  Camera camera = Camera{image.format, image.range.value_or(YuvRange::video)}.sized(width, height);
  if (camera.may_be_planar()) camera.layout = layout;
  check_camera(camera);
  return camera;
}

/// For a chip that resizes its input.
Image with_size(Image image, int32_t width, int32_t height) {
  if (image.size() == ImageSize{width, height}) return image;
  Image result{width, height, std::vector<uint8_t>(int64_t{3} * width * height)};
  cv::Mat to(height, width, CV_8UC3, result.rgb.data());
  cv::resize(cv::Mat(static_cast<int>(image.height), static_cast<int>(image.width), CV_8UC3,
                     image.rgb.data()),
             to, to.size());
  return result;
}

Tensor turned(const Tensor& tensor, std::optional<Layout> from, std::optional<Layout> to) {
  if (!from || !to || from == to) return tensor;
  return transposed(tensor, to == Layout::nhwc ? nchw_to_nhwc() : nhwc_to_nchw());
}

}  // namespace

Tensor pixels_behind(const Tensor& tensor, const Port& port) {
  const Preprocessing& own = port.preprocessing.value();
  return by_channel(tensor, port, [&, levels = levels_of(port)](float value, size_t channel) {
    const float real = (value - static_cast<float>(levels.zero_point)) * levels.scale();
    return real * own.deviation[channel % own.deviation.size()] +
           own.mean[channel % own.mean.size()];
  });
}

Tensor preprocessed(const Tensor& pixels, const Port& port) {
  return by_channel(pixels, port, [&, levels = levels_of(port)](float pixel, size_t channel) {
    return port.preprocessing->normalize(pixel, channel) / levels.scale() +
           static_cast<float>(levels.zero_point);
  });
}

Tensor frame_for(const Tensor& item, const Port& port, const DeviceTensor& input) {
  const Camera camera = camera_of(input);
  std::string bytes =
      capture(with_size(image_behind(item, port), camera.width, camera.height), camera);
  const bool is_signed = input.dtype == name_of(DType::int8);
  for (char& byte : bytes) byte = static_cast<char>(byte ^ (is_signed ? 0x80 : 0));
  Shape shape = input.shape;
  shape[0] = 1;
  if (shape.product() != std::ssize(bytes)) shape = {std::ssize(bytes)};
  return {{is_signed ? DType::int8 : DType::uint8, shape, {}}, bytes};
}

Tensor as_the_chip_sees(const Tensor& tensor, const Port& port, const DeviceTensor& input) {
  if (!is_yuv(input.image.value().format)) return tensor;
  const auto [channels, height, width] = port.image_size();
  const Camera camera = camera_of(input).sized(width, height);
  Tensor pixels(Type::float32(tensor.shape()));
  for (int32_t item = 0; item < port.items; ++item) {
    const std::string frame = capture(image_behind(tensor.item(item, port.items), port), camera);
    const Image seen = to_image(Frame(camera, frame));
    float* own = pixels.mutable_view().as<float>() + item * pixels.elements() / port.items;
    for_each_pixel_value(port, [&](int64_t byte, int64_t value) { own[value] = seen.rgb[byte]; });
  }
  return preprocessed(pixels, port).converted(tensor.type().dtype);
}

Tensor to_device(const Tensor& in_file, const DeviceTensor& input) {
  return turned(in_file, input.file_layout, input.layout);
}

Tensor from_device(const Tensor& given, const DeviceTensor& output, const Shape& in_file) {
  require(given.elements() == in_file.product(), "it gives `", output.name, "` the shape ",
          given.shape(), ", where the manifest has ", output.shape);
  Shape shape = output.shape;
  if (shape.product() != given.elements()) shape[0] = 1;  // The chip's own batch.
  Tensor result(
      turned(given.reshaped(shape), output.layout, output.file_layout).reshaped(in_file).view());
  if (!output.activation) return result;
  for (float& value : result.mutable_values<float>()) {
    if (output.activation == "sigmoid") value = logit_of(value);
    if (output.activation == "softmax") value = std::log(std::max(value, 1e-9F));
  }
  return result;
}

}  // namespace edgewise
