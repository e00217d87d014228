#include "ir/ops/conv.h"

#include "kernels/winograd_transforms.h"

namespace edgewise {

/// Tiles of 4x4 sums start at the top left. Each of their points adds up the channels in order.
void Conv::convolve_by_winograd(Inputs in, View output) const {
  namespace method = kernels::winograd;
  using method::side;
  using Points = std::array<float, method::points>;
  const int64_t filters = output.shape()[1];
  const int64_t height = output.shape()[2];
  const int64_t width = output.shape()[3];
  const int64_t channels = in[0].shape()[1];
  const auto into = [](Points& points) {
    return [&points](int y, int x, float value) { points[y * 6 + x] = value; };
  };
  std::vector<Points> weights(filters * channels);
  for (const float* taps = in[1].as<float>(); Points & points : weights) {
    method::points_of_taps<float>([=](int y, int x) { return taps[y * 3 + x]; }, into(points));
    taps += 9;
  }
  const Window tiling{{6, side, 1, window.y.pad_before}, {6, side, 1, window.x.pad_before}};
  const Shape tiles{output.shape()[0], ceil_div(height, side), ceil_div(width, side)};
  std::vector<Points> pixels(channels);
  for (int64_t tile = 0; tile < tiles.product(); ++tile) {
    const int64_t image = tile / tiles[2] / tiles[1];
    const int64_t top = tile / tiles[2] % tiles[1] * side;
    const int64_t left = tile % tiles[2] * side;
    for (int64_t channel = 0; channel < channels; ++channel) {
      Points patch;
      gather(in[0], image * channels + channel, 1, tiling, top / side, left / side, patch.data());
      method::points_of_pixels<float>([&](int y, int x) { return patch[y * 6 + x]; },
                                      into(pixels[channel]));
    }
    for (int64_t filter = 0; filter < filters; ++filter) {
      const auto sum_at = [&](int y, int x) {
        float sum = 0;
        for (int64_t c = 0; c < channels; ++c) {
          sum = multiply_add(sum, pixels[c][y * 6 + x], weights[filter * channels + c][y * 6 + x]);
        }
        return sum;
      };
      float* plane = output.as<float>() + (image * filters + filter) * height * width;
      method::sums_of_points<float>(sum_at, [&](int y, int x, float sum) {
        if (top + y >= height || left + x >= width) return;
        plane[(top + y) * width + left + x] = method::restored(sum, in[2].as<float>()[filter]);
      });
    }
  }
}

}  // namespace edgewise
