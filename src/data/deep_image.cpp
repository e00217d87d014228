#include "data/deep_image.h"

#include <opencv2/imgproc.hpp>

#include "data/image_file.h"
#include "ir/emulator.h"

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
  Tensor own(image.view());
  cv::Mat scaled;
  cv::resize(cv::Mat(static_cast<int>(rows), static_cast<int>(columns), CV_32FC3,
                     own.mutable_view().data()),
             scaled, {static_cast<int>(x.scaled), static_cast<int>(y.scaled)}, 0, 0,
             preprocessing.antialias && x.scaled < columns ? cv::INTER_AREA : cv::INTER_LINEAR);
  if (preprocessing.color != Color::rgb) {
    cv::cvtColor(scaled, scaled,
                 preprocessing.color == Color::gray ? cv::COLOR_RGB2GRAY : cv::COLOR_RGB2BGR);
  }
  const auto [channels, height, width] = input.image_size();
  Tensor values(Type::float32({1, height, width, channels}));
  for (int64_t i = 0; i < values.elements(); ++i) {
    const int64_t row = i / channels / width - y.offset;
    const int64_t column = i / channels % width - x.offset;
    const bool is_inside = row >= 0 && row < y.scaled && column >= 0 && column < x.scaled;
    const float pixel =
        is_inside
            ? std::round(scaled.ptr<float>(static_cast<int>(row))[column * channels + i % channels])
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
