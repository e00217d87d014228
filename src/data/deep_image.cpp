#include "data/deep_image.h"

#include <cmath>
#include <numeric>

#include "data/image_file.h"
#include "data/transform/resize.h"
#include "ir/emulator.h"
#include "kernels/pixel/yuv.h"

namespace edgewise {

std::optional<Tensor> read_deep_image(const Path& path) {
  const Image high = read_image(path, Depth::high_byte);
  if (high.rgb.empty()) return std::nullopt;
  const Image low = read_image(path, Depth::low_byte);
  Tensor values(Type::float32({high.height, high.width, 3}));
  std::ranges::transform(
      high.rgb, low.rgb, values.mutable_values<float>().begin(),
      [](int upper, int lower) { return static_cast<float>(upper << 8 | lower); });
  return values;
}

Tensor deep_input(const Tensor& image, const Port& input) {
  const Preprocessing& preprocessing = input.preprocessing.value();
  const auto [rows, columns, colours] = image.shape().as<3>();
  const auto [x, y] = place({columns, rows}, input);
  const ImageSize size{x.scaled, y.scaled};
  const Tensor scaled = preprocessing.antialias ? transform::resize_antialiased(
                                                      image, size, transform::Filter::bilinear)
                                                : transform::resize_opencv(image, size);
  const auto value_at = [&](int64_t pixel, int64_t channel) {
    const float* rgb = scaled.view().as<float>() + 3 * pixel;
    if (preprocessing.color == Color::gray) {
      return std::inner_product(rgb, rgb + 3, luma_weights.begin(), 0.0F);
    }
    return rgb[preprocessing.color == Color::bgr ? 2 - channel : channel];
  };
  const auto [channels, height, width] = input.image_size();
  Tensor values(Type::float32({1, height, width, channels}));
  for (int64_t i = 0; i < values.elements(); ++i) {
    const int64_t row = i / channels / width - y.offset;
    const int64_t column = i / channels % width - x.offset;
    const bool is_inside = row >= 0 && row < y.scaled && column >= 0 && column < x.scaled;
    const float pixel = is_inside ? std::round(value_at(row * x.scaled + column, i % channels))
                                  : static_cast<float>(preprocessing.pad_value);
    values.mutable_values<float>()[i] = preprocessing.normalize(pixel, i % channels);
  }
  return input.layout == Layout::nhwc ? values : transposed(values, nhwc_to_nchw());
}

Image shown(const Tensor& image) {
  const std::span values = image.values<float>();
  const float white = std::max(std::ranges::max(values), 1.0F);
  return {image.shape()[1], image.shape()[0], mapped(values, [&](float value) {
            return static_cast<uint8_t>(value / white * UINT8_MAX);
          })};
}

}  // namespace edgewise
