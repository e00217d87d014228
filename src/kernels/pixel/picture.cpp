#include "kernels/pixel/picture.h"

#include <cmath>

#include "kernels/formulas.h"

namespace edgewise {
namespace {

/// The two source pixels that one input position blends, or none where it is padding.
struct Sample {
  bool inside = false;
  int64_t low = 0;
  int64_t high = 0;
  float fraction = 0;
};

std::vector<Sample> samples_along(const Span& span, int64_t size) {
  std::vector<Sample> samples(size);
  const double step = static_cast<double>(span.original) / static_cast<double>(span.scaled);
  for (int64_t i = 0; i < size; ++i) {
    const int64_t position = i - span.offset;
    if (position < 0 || position >= span.scaled) continue;
    const double source = std::max((static_cast<double>(position) + 0.5) * step - 0.5, 0.0);
    const auto low = static_cast<int64_t>(source);
    samples[i] = {true, low, std::min(low + 1, span.original - 1),
                  static_cast<float>(source - static_cast<double>(low))};
  }
  return samples;
}

std::array<uint8_t, 3> sample_pixel(const Picture& picture, const Sample& x, const Sample& y) {
  const uint8_t* upper = &picture.rgb[y.low * picture.width * 3];
  const uint8_t* lower = &picture.rgb[y.high * picture.width * 3];
  const auto mix = [](float a, float b, float fraction) { return a + (b - a) * fraction; };
  std::array<uint8_t, 3> pixel{};
  for (int c = 0; c < 3; ++c) {
    const float value =
        mix(mix(upper[x.low * 3 + c], upper[x.high * 3 + c], x.fraction),
            mix(lower[x.low * 3 + c], lower[x.high * 3 + c], x.fraction), y.fraction);
    pixel[c] = static_cast<uint8_t>(value + formulas::rounding_bias - formulas::rounding_bias);
  }
  return pixel;
}

std::array<uint8_t, 3> in_color(std::array<uint8_t, 3> rgb, Color color) {
  if (color == Color::bgr) std::swap(rgb[0], rgb[2]);
  if (color == Color::gray) {  // ITU-R BT.601 luma.
    rgb[0] = static_cast<uint8_t>((299 * rgb[0] + 587 * rgb[1] + 114 * rgb[2] + 500) / 1000);
  }
  return rgb;
}

}  // namespace

float Span::to_picture(float coordinate) const {
  const auto size = static_cast<float>(original);
  const float mapped =
      (coordinate - static_cast<float>(offset)) * size / static_cast<float>(scaled);
  return std::clamp(mapped, 0.0F, size);
}

Placement place(const Picture& picture, const Port& input) {
  const Recipe& recipe = *input.recipe;
  const auto [channels, height, width] = input.picture_size();
  if (recipe.fit == Fit::stretch) return {{picture.width, width, 0}, {picture.height, height, 0}};

  const auto ratio = [](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  const double to_width = ratio(width, picture.width);
  const double to_height = ratio(height, picture.height);
  // An oblong crop can need more than the stated short side to be covered.
  const double scale =
      recipe.pads() ? std::min(to_width, to_height)
                    : std::max({ratio(recipe.short_side, std::min(picture.width, picture.height)),
                                to_width, to_height});
  const auto span = [&](int64_t original, int64_t size) {
    const int64_t scaled = std::max<int64_t>(1, std::llrint(static_cast<double>(original) * scale));
    return Span{original, scaled, recipe.fit == Fit::letterbox_top_left ? 0 : (size - scaled) / 2};
  };
  return {span(picture.width, width), span(picture.height, height)};
}

Tensor preprocess(const Picture& picture, const Port& input) {
  const Recipe& recipe = *input.recipe;
  const auto [channels, height, width] = input.picture_size();
  std::array<std::array<float, 256>, 3> normalized{};
  for (int c = 0; c < channels; ++c) {
    for (int level = 0; level < 256; ++level) {
      normalized[c][level] = recipe.normalize(static_cast<float>(level), c);
    }
  }
  const Placement placement = place(picture, input);
  const std::vector<Sample> columns = samples_along(placement.x, width);
  const std::vector<Sample> rows = samples_along(placement.y, height);
  const auto pad = static_cast<uint8_t>(recipe.pad_value);

  Tensor tensor(Type::float32(input.item_shape()));
  float* values = tensor.mutable_view().as<float>();
  const Strides strides = as_nchw(dense_strides(tensor.shape()), *input.layout);
  for (int64_t y = 0; y < height; ++y) {
    for (int64_t x = 0; x < width; ++x) {
      std::array<uint8_t, 3> pixel{pad, pad, pad};
      if (rows[y].inside && columns[x].inside) {
        pixel = in_color(sample_pixel(picture, columns[x], rows[y]), recipe.color);
      }
      for (int c = 0; c < channels; ++c) {
        values[c * strides[1] + y * strides[2] + x * strides[3]] = normalized[c][pixel[c]];
      }
    }
  }
  return tensor;
}

}  // namespace edgewise
