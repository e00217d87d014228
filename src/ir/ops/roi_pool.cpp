#include "ir/ops/roi_pool.h"

#include <cmath>

namespace edgewise {

Type RoiPool::infer(Types in) const {
  for (const Type& type : in) require_float(type);
  const auto [regions, numbers] = in[1].shape.as<2>();
  require(numbers == 5 && rows > 0 && columns > 0, "regions of shape ", in[1].shape,
          " cannot be pooled");
  return Type::float32({regions, in[0].shape.as<4>()[1], rows, columns});
}

void RoiPool::evaluate(Inputs in, View output) const {
  const auto [images, channels, height, width] = in[0].shape().as<4>();
  const auto bin = [&](float from, float to, int64_t index, int32_t bins, int64_t pixels) {
    const float start = std::round(from * scale);
    const float size =
        std::max(std::round(to * scale) - start + 1, 1.0F) / static_cast<float>(bins);
    const auto inside = [&](float x) {
      return static_cast<int64_t>(
          std::fmin(std::fmax(start + x, 0.0F), static_cast<float>(pixels)));
    };
    return std::array{inside(std::floor(static_cast<float>(index) * size)),
                      inside(std::ceil(static_cast<float>(index + 1) * size))};
  };
  for (int64_t i = 0; i < output.elements(); ++i) {
    const int64_t map = i / columns / rows;
    const float* region = in[1].as<float>() + map / channels * 5;
    require(region[0] >= 0 && region[0] < static_cast<float>(images), "a region is of image ",
            region[0]);
    const float* plane =
        in[0].as<float>() +
        (static_cast<int64_t>(region[0]) * channels + map % channels) * height * width;
    const auto [top, bottom] = bin(region[2], region[4], i / columns % rows, rows, height);
    const auto [left, right] = bin(region[1], region[3], i % columns, columns, width);
    float best = top < bottom && left < right ? -HUGE_VALF : 0;
    for (int64_t y = top; y < bottom; ++y) {
      for (int64_t x = left; x < right; ++x) best = std::max(best, plane[y * width + x]);
    }
    output.as<float>()[i] = best;
  }
}

}  // namespace edgewise
