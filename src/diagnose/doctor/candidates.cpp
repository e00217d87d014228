#include "diagnose/doctor/candidates.h"

#include <cmath>

namespace edgewise {
namespace {

using PerChannel = std::vector<float>;

PerChannel reversed(const PerChannel& numbers) { return {numbers.rbegin(), numbers.rend()}; }

/// Means and deviations, those of RGB where channels differ.
std::vector<std::pair<PerChannel, PerChannel>> common_normalizations(Color color) {
  std::vector<std::pair<PerChannel, PerChannel>> all{
      {{0}, {255}}, {{0}, {1}}, {{127.5F}, {127.5F}}, {{128}, {1}}, {{127.5F}, {255}}};
  if (color == Color::gray) return all;
  const PerChannel mean{123.675F, 116.28F, 103.53F};
  const PerChannel deviation{58.395F, 57.12F, 57.375F};
  if (color == Color::rgb) {
    all.insert(all.end(), {{mean, deviation}, {{123, 117, 104}, {1}}});
  } else {
    all.insert(all.end(), {{reversed(mean), reversed(deviation)}, {{104, 117, 123}, {1}}});
  }
  return all;
}

void add_if_new(std::vector<Preprocessing>& preprocessings, const Preprocessing& preprocessing,
                Port port) try {
  port.preprocessing = preprocessing;
  check_port(port);
  if (!contains(preprocessings, preprocessing)) preprocessings.push_back(preprocessing);
} catch (const Invalid&) {
  return;  // An input of integers takes only some ranges.
}

/// Training commonly keeps 224 of 256 pixels.
int32_t short_side_for(const Port& port, double kept) {
  const auto [channels, height, width] = port.image_size();
  return static_cast<int32_t>(std::lround(static_cast<double>(std::max(height, width)) / kept));
}

bool is_uniform(const Preprocessing& preprocessing) {
  const auto spread = [](const PerChannel& numbers) {
    const auto [low, high] = std::minmax_element(numbers.begin(), numbers.end());
    return *high - *low;
  };
  return spread(preprocessing.mean) < 4 &&
         spread(preprocessing.deviation) < 0.02F * preprocessing.deviation[0];
}

std::string range_text(const Preprocessing& preprocessing) {
  return cat(fixed_text(preprocessing.range().low, 2), " to ",
             fixed_text(preprocessing.range().high, 2));
}

Cause normalization_difference(const Preprocessing& used, const Preprocessing& right) {
  const bool same_scale = std::abs(used.deviation[0] / right.deviation[0] - 1) < 0.05F;
  const float shift = used.mean[0] - right.mean[0];
  if (same_scale && std::abs(std::abs(shift) - 128) < 4) {
    return {Fault::offset_128,
            shift > 0 ? "128 is subtracted from the pixels, and should not be"
                      : "the pixels lack the offset of -128",
            "", ""};
  }
  const std::string ranges =
      cat("the input runs from ", range_text(used), ", and the model expects ", range_text(right));
  if (is_uniform(used) && is_uniform(right)) return {Fault::range, ranges, "", ""};
  return {Fault::mean_std, "mean and std are not those of training: " + ranges, "", ""};
}

}  // namespace

Preprocessing usual_preprocessing(const Port& port, Fit fit) {
  Preprocessing preprocessing{
      .color = port.image_size()[0] == 1 ? Color::gray : Color::rgb,
      .deviation = {255},
      .fit = fit,
      .short_side = fit == Fit::center_crop ? short_side_for(port, 0.875) : 0};
  const std::vector<Preprocessing> possible = with_each_normalization(preprocessing, port);
  return possible.empty() ? preprocessing : possible.front();
}

std::vector<Preprocessing> with_each_normalization(const Preprocessing& base, const Port& port) {
  std::vector<Preprocessing> preprocessings;
  add_if_new(preprocessings, base, port);
  const std::vector colors =
      base.color == Color::gray ? std::vector{Color::gray} : std::vector{Color::rgb, Color::bgr};
  for (const Color color : colors) {
    Preprocessing preprocessing = base;
    preprocessing.color = color;
    add_if_new(preprocessings, preprocessing, port);
    for (const auto& [mean, deviation] : common_normalizations(color)) {
      preprocessing.mean = mean;
      preprocessing.deviation = deviation;
      add_if_new(preprocessings, preprocessing, port);
    }
  }
  return preprocessings;
}

std::vector<Preprocessing> with_each_resize(const Preprocessing& base, const Port& port,
                                            bool crops) {
  std::vector preprocessings{base};
  const auto add = [&](Fit fit, int32_t short_side, int32_t pad_value) {
    const Preprocessing other{.fit = fit, .short_side = short_side, .pad_value = pad_value};
    add_if_new(preprocessings, with_aspect(base, Aspect::resize, other), port);
  };
  const int32_t grey = Preprocessing().pad_value;
  add(Fit::stretch, 0, grey);
  if (port.image_size()[2] >= 3 * port.image_size()[1]) add(Fit::line, 0, 128);
  for (const int32_t pad_value : {grey, 0}) {
    add(Fit::letterbox, 0, pad_value);
    add(Fit::letterbox_top_left, 0, pad_value);
  }
  for (const double kept : {0.875, 1.0}) {
    if (crops) add(Fit::center_crop, short_side_for(port, kept), grey);
  }
  return preprocessings;
}

Preprocessing with_aspect(Preprocessing preprocessing, Aspect aspect, const Preprocessing& other) {
  if (aspect == Aspect::color) {
    preprocessing.color = other.color;
  } else if (aspect == Aspect::normalization) {
    preprocessing.mean = other.mean;
    preprocessing.deviation = other.deviation;
  } else {
    preprocessing.fit = other.fit;
    preprocessing.short_side = other.short_side;
    preprocessing.pad_value = other.pad_value;
  }
  return preprocessing;
}

std::string flags_of(const Preprocessing& preprocessing, Aspect aspect) {
  if (aspect == Aspect::color) return cat("--color ", preprocessing.color);
  if (aspect == Aspect::normalization) {
    return cat("--mean ", join(preprocessing.mean, ","), " --std ",
               join(preprocessing.deviation, ","));
  }
  return cat("--resize ", preprocessing.resize_flag(),
             preprocessing.pads() ? cat(" --pad-value ", preprocessing.pad_value) : "");
}

Cause describe_difference(const Preprocessing& used, const Preprocessing& right, Aspect aspect) {
  if (aspect == Aspect::normalization) return normalization_difference(used, right);
  if (aspect == Aspect::color) {
    return {
        Fault::color_order,
        cat("the channels are in the order ", used.color, ", and the model expects ", right.color),
        "", ""};
  }
  return {Fault::resize,
          cat("images are resized as by ", flags_of(used, aspect), ", and the model expects ",
              flags_of(right, aspect)),
          "", ""};
}

}  // namespace edgewise
