#include "kernels/pixel/picture.h"

#include <cmath>

namespace edgewise {

float Span::to_picture(float coordinate) const {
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

Placement place(PictureSize picture, const Port& input) {
  const Recipe& recipe = *input.recipe;
  const auto [channels, height, width] = input.picture_size();
  if (recipe.antialias && recipe.fit == Fit::center_crop &&
      recipe.short_side >= std::max(height, width)) {
    const int64_t shortest = std::min(picture.width, picture.height);
    return {cropped_as_in_torchvision(picture.width, shortest, recipe.short_side, width),
            cropped_as_in_torchvision(picture.height, shortest, recipe.short_side, height)};
  }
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

}  // namespace edgewise
