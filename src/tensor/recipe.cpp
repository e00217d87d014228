#include "tensor/recipe.h"

#include <cmath>

namespace edgewise {

Range Recipe::range() const {
  std::vector<float> ends;
  for (int channel = 0; channel < channels(); ++channel) {
    for (const float pixel : {0.0F, 255.0F}) ends.push_back(normalize(pixel, channel));
  }
  const auto [low, high] = std::minmax_element(ends.begin(), ends.end());
  return {*low, *high};
}

std::string Recipe::resize_flag() const {
  return fit == Fit::center_crop ? cat(fit, ":", short_side) : cat(fit);
}

std::string Recipe::flags() const {
  return cat("--color ", color, " --mean ", join(mean, ","), " --std ", join(deviation, ","),
             " --resize ", resize_flag(), pads() ? cat(" --pad-value ", pad_value) : "");
}

std::optional<Layout> picture_layout(const Shape& shape) {
  if (shape.rank() != 4 || shape[0] != 1) return std::nullopt;
  for (const int64_t channels : {3, 1}) {
    if (shape[1] == channels) return Layout::nchw;
    if (shape[3] == channels) return Layout::nhwc;
  }
  return std::nullopt;
}

void check_port(const Port& port) {
  require(!port.layout || port.layout == picture_layout(port.shape), "the shape ", port.shape,
          " is not a picture's");
  if (!port.recipe) return;
  require(port.layout.has_value(), "the input does not take a picture");
  const Recipe& recipe = *port.recipe;
  const auto [channels, height, width] = port.picture_size();
  require(recipe.channels() == channels, "--color ", recipe.color, " gives ",
          counted(recipe.channels(), "channel"), ", and the input has ", channels);
  for (const auto* values : {&recipe.mean, &recipe.deviation}) {
    require(values->size() == 1 || std::ssize(*values) == channels,
            values == &recipe.mean ? "--mean" : "--std", " has ", values->size(),
            " values, and the input has ", counted(channels, "channel"));
  }
  for (int channel = 0; channel < channels; ++channel) {
    require(std::isfinite(recipe.normalize(UINT8_MAX, channel) - recipe.normalize(0, channel)),
            "--std must not be 0");
    const float black = recipe.normalize(0, channel);
    const float least = port.dtype == "int8" ? INT8_MIN : 0;
    require(port.dtype.find("float") != std::string::npos ||
                (black == least && recipe.normalize(UINT8_MAX, channel) == least + UINT8_MAX),
            "it takes ", port.dtype, " pixels and normalizes them itself, so it needs --mean ",
            0 - least, " --std 1");
  }
  require(recipe.pad_value >= 0 && recipe.pad_value <= UINT8_MAX, "--pad-value must be in 0..255");
  require(recipe.fit != Fit::center_crop || recipe.short_side >= std::min(height, width),
          "a short side of ", recipe.short_side, " is too small for a crop of ", width, "x",
          height);
}

}  // namespace edgewise
