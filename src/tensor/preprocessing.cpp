#include "tensor/preprocessing.h"

#include <cmath>
#include <functional>

namespace edgewise {

namespace {

/// A quantized input also takes the preprocessing of its float model, if that suits its levels.
void check_real_range(const Port& port) {
  const std::string raw = cat("--mean ", port.dtype == "int8" ? 128 : 0, " --std 1");
  require(port.levels.has_value(), "it takes ", port.dtype,
          " pixels and normalizes them itself, so it needs ", raw);
  const float scale = port.levels->scale();
  const float low =
      static_cast<float>((port.dtype == "int8" ? INT8_MIN : 0) - port.levels->zero_point) * scale;
  const float span = UINT8_MAX * scale;
  const Range given = port.preprocessing->range();
  // Calibration may have left the upper half of the levels unused.
  const float used = (given.high - low) / span;
  const bool is_half_used = std::abs(low) < span / 100 && std::abs(span - 2) < 0.1F;
  require(std::abs(given.low - low) < span / 4 && used > 0.45F && used < 1.25F, "its ", port.dtype,
          " values stand for ", low, " to ", low + span, ", and the flags give ", given.low, " to ",
          given.high, "; give what the float model needs",
          is_half_used ? ", such as --std 255" : cat(", or ", raw, " to pass pixels as they are"));
}

}  // namespace

Range Preprocessing::range() const {
  std::vector<float> ends;
  for (int channel = 0; channel < channels(); ++channel) {
    for (const float pixel : {0.0F, is_deep ? 65535.0F : 255.0F}) {
      ends.push_back(normalize(pixel, channel));
    }
  }
  const auto [low, high] = std::minmax_element(ends.begin(), ends.end());
  return {*low, *high};
}

std::string Preprocessing::resize_flag() const {
  return fit == Fit::center_crop ? cat(fit, ":", short_side) : cat(fit);
}

void Preprocessing::set_resize(std::string_view text) {
  const std::vector<std::string_view> parts = split(text, ':');
  const std::optional<Fit> named = enum_named<Fit>(parts[0]);
  const int64_t side = parts.size() == 2 ? parse_integer(parts[1]).value_or(0) : 0;
  require(named && (named == Fit::center_crop ? side > 0 && side <= UINT16_MAX : parts.size() == 1),
          "--resize takes stretch, letterbox, letterbox-top-left, line or center-crop:SHORT_SIDE, "
          "not `",
          text, "`");
  fit = *named;
  short_side = static_cast<int32_t>(side);
}

std::string Preprocessing::flags() const {
  return cat("--color ", color, " --mean ", join(mean, ","), " --std ", join(deviation, ","),
             " --resize ", resize_flag(), pads() ? cat(" --pad-value ", pad_value) : "",
             antialias ? " --antialias" : "");
}

std::optional<float> Normalization::full_scale() const {
  const auto all_within = [](const std::vector<float>& values, float low, float high) {
    return std::all_of(values.begin(), values.end(),
                       [&](float x) { return x >= low && x <= high; });
  };
  if (all_within(mean, 0, 255) && (all_within(deviation, 16, 256) || all_within(mean, 16, 255))) {
    return 255;
  }
  if (all_within(mean, 0.3F, 0.6F) && all_within(deviation, 0.15F, 0.6F)) return 1;
  return std::nullopt;
}

std::string Normalization::text() const {
  return cat("mean ", join(mean, ","), ", std ", join(deviation, ","),
             std::is_sorted(channel_order.begin(), channel_order.end())
                 ? ""
                 : cat(", channel order ", join(channel_order, ",")));
}

std::optional<Layout> Port::map_layout() const {
  constexpr int64_t most_channels = 16;
  const Shape item = item_shape();
  if (layout || item.rank() != 4 || item[0] != 1) return layout;
  if (std::min(item[1], item[3]) > most_channels || item[2] <= most_channels) return std::nullopt;
  return item[1] <= item[3] ? Layout::nchw : Layout::nhwc;
}

bool Port::takes_pixels() const {
  const float least = dtype == "int8" ? INT8_MIN : 0;
  bool exact = true;
  for (int channel = 0; channel < preprocessing->channels(); ++channel) {
    exact = exact && preprocessing->normalize(0, channel) == least &&
            preprocessing->normalize(UINT8_MAX, channel) == least + UINT8_MAX;
  }
  return exact;
}

Shape Port::item_shape() const {
  if (items == 1) return layout ? with_rank(shape, 4) : shape;
  int axis = 0;
  while (axis < shape.rank() && shape.part(0, axis).product() != items) ++axis;
  require(shape.part(0, axis).product() == items && items > 0, "the shape ", shape,
          " does not hold ", items, " items");
  const Shape rest = shape.part(axis, shape.rank());
  return with_rank(rest, rest.rank() + 1);
}

std::optional<Layout> image_layout(const Shape& shape) {
  if (shape.rank() != 4 || shape[0] != 1) return std::nullopt;
  for (const int64_t channels : {3, 1}) {
    if (shape[1] == channels) return Layout::nchw;
    if (shape[3] == channels) return Layout::nhwc;
  }
  return std::nullopt;
}

void check_port(const Port& port) {
  const Shape item = port.item_shape();
  require(!port.levels || (port.levels->scales.size() == 1 && port.levels->scale() > 0 &&
                           std::abs(int64_t{port.levels->zero_point}) <= UINT8_MAX),
          "a port's scale or zero point is invalid");
  require(!port.layout || port.layout == image_layout(item), "the shape ", item,
          " is not an image's");
  require(!port.camera || port.preprocessing, "a camera input has no preprocessing");
  if (port.camera) check_camera(*port.camera);
  require(port.measures.empty() || std::ssize(port.measures) == port.shape.product(), "`",
          port.name, "` has the wrong number of measures");
  require(
      !port.audio || (port.audio->hop.value_or(1) > 0 && port.audio->sample_rate.value_or(1) > 0),
      "a hop or a sample rate is not positive");
  for (const Shape& shape : port.smaller_shapes) {
    check_shape(shape);
    require(shape.product() > 0 && std::ranges::equal(shape, port.shape, std::less_equal()),
            "the shape ", shape, " does not fit into ", port.shape);
  }
  if (!port.preprocessing) return;
  require(port.layout.has_value(), "the input does not take an image");
  const Preprocessing& preprocessing = *port.preprocessing;
  const auto [channels, height, width] = port.image_size();
  require(preprocessing.channels() == channels, "--color ", preprocessing.color, " gives ",
          counted(preprocessing.channels(), "channel"), ", and the input has ", channels);
  for (const auto* values : {&preprocessing.mean, &preprocessing.deviation}) {
    require(values->size() == 1 || std::ssize(*values) == channels,
            values == &preprocessing.mean ? "--mean" : "--std", " has ", values->size(),
            " values, and the input has ", counted(channels, "channel"));
  }
  for (int channel = 0; channel < channels; ++channel) {
    require(std::isfinite(preprocessing.normalize(UINT8_MAX, channel) -
                          preprocessing.normalize(0, channel)),
            "--std must not be 0");
  }
  if (port.dtype.find("float") == std::string::npos && !port.takes_pixels() &&
      !preprocessing.is_deep) {
    check_real_range(port);
  }
  require(preprocessing.pad_value >= 0 && preprocessing.pad_value <= UINT8_MAX,
          "--pad-value must be in 0..255");
  require(
      preprocessing.fit != Fit::center_crop || preprocessing.short_side >= std::min(height, width),
      "a short side of ", preprocessing.short_side, " is too small for a crop of ", width, "x",
      height);
}

}  // namespace edgewise
