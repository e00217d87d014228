#include "kernels/pixel/image.h"

#include <cmath>

namespace edgewise {

float Span::to_image(float coordinate) const {
  const auto size = static_cast<float>(original);
  const float mapped =
      (coordinate - static_cast<float>(offset)) * size / static_cast<float>(scaled);
  return std::clamp(mapped, 0.0F, size);
}

namespace {

/// As torchvision's Resize and CenterCrop, which round the size down and the margin to even.
Span cropped_as_in_torchvision(int64_t original, int64_t shortest, int64_t short_side,
                               int64_t size) {
  const int64_t scaled = original * short_side / shortest;
  return {original, scaled, -std::llrint(static_cast<double>(scaled - size) / 2)};
}

}  // namespace

Placement place(ImageSize image, const Port& input) {
  const Preprocessing& preprocessing = *input.preprocessing;
  const auto [channels, height, width] = input.image_size();
  if (preprocessing.antialias && preprocessing.fit == Fit::center_crop &&
      preprocessing.short_side >= std::max(height, width)) {
    const int64_t shortest = std::min(image.width, image.height);
    return {cropped_as_in_torchvision(image.width, shortest, preprocessing.short_side, width),
            cropped_as_in_torchvision(image.height, shortest, preprocessing.short_side, height)};
  }
  if (preprocessing.fit == Fit::stretch) {
    return {{image.width, width, 0}, {image.height, height, 0}};
  }

  if (preprocessing.fit == Fit::line) {
    const int64_t natural = (image.width * height + image.height - 1) / image.height;
    return {{image.width, std::min(natural, width), 0}, {image.height, height, 0}};
  }
  const auto ratio = [](int64_t a, int64_t b) {
    return static_cast<double>(a) / static_cast<double>(b);
  };
  const double to_width = ratio(width, image.width);
  const double to_height = ratio(height, image.height);
  // An oblong crop can need more than the stated short side to be covered.
  const double scale =
      preprocessing.pads()
          ? std::min(to_width, to_height)
          : std::max({ratio(preprocessing.short_side, std::min(image.width, image.height)),
                      to_width, to_height});
  const auto span = [&](int64_t original, int64_t size) {
    const int64_t scaled = std::max<int64_t>(1, std::llrint(static_cast<double>(original) * scale));
    return Span{original, scaled,
                preprocessing.fit == Fit::letterbox_top_left ? 0 : (size - scaled) / 2};
  };
  return {span(image.width, width), span(image.height, height)};
}

std::optional<size_t> smaller_shape_for(ImageSize image, const Port& input) {
  const auto size_of = [&](const Shape& shape) {
    const Shape planar = as_nchw(with_rank(shape, 4), input.layout.value());
    return ImageSize{planar[3], planar[2]};
  };
  const auto scale_in = [&](ImageSize size) {
    return std::min(static_cast<double>(size.width) / static_cast<double>(image.width),
                    static_cast<double>(size.height) / static_cast<double>(image.height));
  };
  for (size_t index = 0; index < input.smaller_shapes.size(); ++index) {
    const ImageSize own = size_of(input.smaller_shapes[index]);
    const ImageSize largest = size_of(input.shape);
    // A side that never changes, such as the height of a line of text, is to be filled.
    const bool has_fixed_side = own.width == largest.width || own.height == largest.height;
    if (scale_in(own) >= std::min(scale_in(largest), has_fixed_side ? HUGE_VAL : 1)) return index;
  }
  return std::nullopt;
}

void fill_measures(View values, std::span<const Measure> measures, const Port& image,
                   const std::optional<Placement>& placement) {
  const auto width = static_cast<float>(image.image_size()[2]);
  const auto height = static_cast<float>(image.image_size()[1]);
  const float x = placement ? placement->x.zoom() : 1;
  const float y = placement ? placement->y.zoom() : 1;
  const std::array all{1 / x, 1 / y, std::round(width * x), std::round(height * y), width, height};
  with_element_type(values.type().dtype, [&]<class T>(T) {
    for (size_t i = 0; i < measures.size(); ++i) {
      values.as<T>()[i] = static_cast<T>(all[static_cast<size_t>(measures[i])]);
    }
  });
}

void fill_with_zeros(View values, const Port& input) {
  with_element_type(values.type().dtype, [&]<class T>(T) {
    std::fill_n(values.as<T>(), values.elements(),
                static_cast<T>(input.levels ? input.levels->zero_point : 0));
  });
}

}  // namespace edgewise
