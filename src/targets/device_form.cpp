#include "targets/device_form.h"

#include "device/image_feed.h"

namespace edgewise {
namespace {

/// Replaces each value by `convert(value, channel)`.
Tensor by_channel(const Tensor& tensor, const Port& port, const auto& convert) {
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

Tensor as_the_chip_sees(const Tensor& tensor, const Port& port, const DeviceTensor& input) {
  if (!is_yuv(input.image.value().format)) return tensor;
  const auto [channels, height, width] = port.image_size();
  const Camera camera = camera_of(input).sized(width, height);
  Tensor pixels(Type::float32(tensor.shape()));
  for (int32_t item = 0; item < port.items; ++item) {
    const std::string frame = capture(seen_in(tensor.item(item, port.items), port), camera);
    const Image seen = to_image(Frame(camera, frame));
    float* own = pixels.mutable_view().as<float>() + item * pixels.elements() / port.items;
    for_each_pixel_value(port, [&](int64_t byte, int64_t value) { own[value] = seen.rgb[byte]; });
  }
  return preprocessed(pixels, port).converted(tensor.type().dtype);
}

}  // namespace edgewise
