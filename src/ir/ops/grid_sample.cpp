#include "ir/ops/grid_sample.h"

namespace edgewise {
namespace {

/// Brings a position on an axis of `size` pixels inside, unless zeros surround the image.
float folded(const GridSample& op, float x, float size) {
  if (op.surround == Surround::zeros) return x;
  if (op.surround == Surround::reflection) {
    const float low = op.aligns_corners ? 0 : -0.5F;
    const float span = op.aligns_corners ? size - 1 : size;
    const float phase = span > 0 ? std::fmod(std::abs(x - low), 2 * span) : 0;
    x = low + (phase <= span ? phase : 2 * span - phase);
  }
  return std::clamp(x, 0.0F, size - 1);
}

/// The pixels that a grid coordinate reads along one axis. Those that are zero are left out.
Resize::Taps taps_at(const GridSample& op, float coordinate, int64_t pixels) {
  const auto size = static_cast<float>(pixels);
  float x =
      op.aligns_corners ? (coordinate + 1) / 2 * (size - 1) : ((coordinate + 1) * size - 1) / 2;
  Resize::Taps taps;
  const auto add = [&](float at, float weight) {
    if (at >= 0 && at < size) {
      taps.index[taps.count] = static_cast<int64_t>(at);
      taps.weight[taps.count++] = weight;
    }
  };
  if (op.interpolation == Interpolation::cubic) {
    for (const float step : {-1.0F, 0.0F, 1.0F, 2.0F}) {
      const float at = std::floor(x) + step;
      add(folded(op, at, size), cubic_weight(std::abs(at - x), -0.75F));
    }
    return taps;
  }
  x = folded(op, x, size);
  if (op.interpolation == Interpolation::nearest) {
    add(std::nearbyint(x), 1);
  } else {
    add(std::floor(x), 1 - (x - std::floor(x)));
    add(std::floor(x) + 1, x - std::floor(x));
  }
  return taps;
}

std::array<int64_t, 4> planar(const GridSample& op, const Shape& shape) {
  const auto [n, first, second, third] = shape.as<4>();
  return op.channels_last ? std::array{n, third, first, second}
                          : std::array{n, first, second, third};
}

/// In the order of Resize::blend.
void blend_pixels(const float* image, int64_t width, const Resize::Taps& y, const Resize::Taps& x,
                  std::span<float> sums) {
  std::ranges::fill(sums, 0);
  for (int row = 0; row < y.count; ++row) {
    for (int column = 0; column < x.count; ++column) {
      const float* pixel = image + (y.index[row] * width + x.index[column]) * std::ssize(sums);
      const float weight = y.weight[row] * x.weight[column];
      for (size_t c = 0; c < sums.size(); ++c) sums[c] += pixel[c] * weight;
    }
  }
}

}  // namespace

Type GridSample::infer(Types in) const {
  for (const Type& type : in) require_float(type);
  const auto [n, channels, height, width] = planar(*this, in[0].shape);
  const auto [grids, rows, columns, coordinates] = in[1].shape.as<4>();
  require(grids == n && coordinates == 2 && height > 0 && width > 0, "a grid of shape ",
          in[1].shape, " does not fit an input of shape ", in[0].shape);
  return Type::float32(channels_last ? Shape{n, rows, columns, channels}
                                     : Shape{n, channels, rows, columns});
}

void GridSample::evaluate(Inputs in, View output) const {
  const auto [n, channels, height, width] = planar(*this, in[0].shape());
  const int64_t points = in[1].shape()[1] * in[1].shape()[2];
  for (int64_t point = 0; point < n * points; ++point) {
    const Resize::Taps x = taps_at(*this, in[1].as<float>()[2 * point], width);
    const Resize::Taps y = taps_at(*this, in[1].as<float>()[2 * point + 1], height);
    if (channels_last) {
      blend_pixels(in[0].as<float>() + point / points * height * width * channels, width, y, x,
                   {output.as<float>() + point * channels, static_cast<size_t>(channels)});
      continue;
    }
    const int64_t first_plane = point / points * channels;
    float* result = output.as<float>() + point % points;
    for (int64_t plane = first_plane; plane < first_plane + channels; ++plane) {
      result[plane * points] =
          Resize::blend(in[0].as<float>() + plane * height * width, width, y, x);
    }
  }
}

}  // namespace edgewise
