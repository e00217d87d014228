#include "data/preprocessing_flags.h"

namespace edgewise {
namespace {

std::vector<float> parse_numbers(std::string_view flag, std::string_view text) {
  std::vector<float> numbers;
  for (const std::string_view part : split(text, ',')) {
    const std::optional<float> number = parse_float(part);
    require(number.has_value(), flag, " takes one number or three with commas between them, not `",
            text, "`");
    numbers.push_back(*number);
  }
  return numbers;
}

Preprocessing with_flags(Preprocessing preprocessing, const PreprocessingFlags& flags) {
  if (flags.color) {
    const std::optional<Color> color = enum_named<Color>(lowercase(*flags.color));
    require(color.has_value(), "--color takes rgb, bgr or gray, not `", *flags.color, "`");
    preprocessing.color = *color;
  }
  if (flags.mean) preprocessing.mean = parse_numbers("--mean", *flags.mean);
  if (flags.deviation) preprocessing.deviation = parse_numbers("--std", *flags.deviation);
  if (flags.resize) preprocessing.set_resize(*flags.resize);
  require(preprocessing.pads() ||
              flags.pad_value.value_or(preprocessing.pad_value) == preprocessing.pad_value,
          "--pad-value is for a letterbox, and --resize is ", preprocessing.resize_flag());
  preprocessing.pad_value = flags.pad_value.value_or(preprocessing.pad_value);
  preprocessing.antialias = flags.antialias.value_or(preprocessing.antialias);
  return preprocessing;
}

std::vector<std::string> defaults_taken(const Preprocessing& preprocessing,
                                        const PreprocessingFlags& flags) {
  std::vector<std::string> taken;
  if (!flags.color && preprocessing.channels() > 1) {
    taken.push_back(cat("--color ", preprocessing.color));
  }
  if (!flags.mean) taken.push_back(cat("--mean ", join(preprocessing.mean)));
  if (!flags.deviation) taken.push_back(cat("--std ", join(preprocessing.deviation)));
  if (!flags.resize) taken.push_back(cat("--resize ", preprocessing.resize_flag()));
  if (!flags.pad_value && preprocessing.pads()) {
    taken.push_back(cat("--pad-value ", preprocessing.pad_value));
  }
  return taken;
}

/// A mean and a std as PyTorch states them, after its division by 255, are meant so.
void scale_to_byte_pixels(Preprocessing& preprocessing, Reporter& reporter) {
  if (!looks_meant_for_unit_pixels(preprocessing)) return;
  const auto all_within = [](const std::vector<float>& values, float low, float high) {
    return std::ranges::all_of(values, [&](float x) { return x >= low && x <= high; });
  };
  if (!all_within(preprocessing.mean, 0.1F, 0.9F) ||
      !all_within(preprocessing.deviation, 0.1F, 1)) {
    throw Error("recipe-invalid"_code, "--mean or --std cannot be meant for pixels of 0..255",
                "the input is (pixel - mean) / std with pixels of 0..255; --std 255 gives 0..1");
  }
  for (std::vector<float>* values : {&preprocessing.mean, &preprocessing.deviation}) {
    for (float& value : *values) value *= UINT8_MAX;
  }
  reporter.warn("recipe-invalid"_code,
                cat("--mean and --std are for pixels of 0..1, so taking them as --mean ",
                    join(preprocessing.mean, ","), " --std ", join(preprocessing.deviation, ",")),
                "give them for pixels of 0..255");
}

/// A graph that normalizes its input itself gets the pixels that it expects, whatever the flags.
void check_against_graph(Port& port, Reporter& reporter) {
  const std::optional<float> top = give_way_to_graph(port);
  if (!top) return;
  reporter.warn("normalized-twice"_code,
                cat("the graph already normalizes `", port.name, "` (", port.in_graph->text(),
                    "), so that takes the place of --mean and --std"),
                cat("leave them out; the graph expects values from 0 to ", *top));
}

/// ImageNet's red mean is the largest, which tells the network's own order. Otherwise it is RGB.
Color color_of(const Normalization& in_graph) {
  if (in_graph.mean.size() == 1) return Color::gray;
  const bool network_takes_bgr = in_graph.mean[2] > 1.1F * in_graph.mean[0];
  const bool swaps = in_graph.channel_order[0] == 2;
  return network_takes_bgr != swaps ? Color::bgr : Color::rgb;
}

/// Whether the input's type, or what the flags and the graph divide by, is meant for 16 bits.
bool is_meant_for_deep_pixels(const Port& port) {
  constexpr float least_deviation = 1000;
  const float in_graph = port.in_graph ? std::abs(port.in_graph->deviation[0]) : 1;
  return port.dtype.ends_with("int16") || std::abs(port.preprocessing->mean[0]) > least_deviation ||
         std::abs(port.preprocessing->deviation[0]) * (in_graph > least_deviation ? in_graph : 1) >
             least_deviation;
}

void apply_to(Port& port, const PreprocessingFlags& flags, Reporter& reporter) {
  const std::optional<Preprocessing> before = port.preprocessing;
  Preprocessing defaults;
  if (port.image_size()[0] == 1) defaults.color = Color::gray;
  Preprocessing& preprocessing =
      port.preprocessing.emplace(with_flags(before.value_or(defaults), flags));
  if (flags.mean || flags.deviation) {
    check_against_graph(port, reporter);
    if (!contains(preprocessing.deviation, 0)) scale_to_byte_pixels(preprocessing, reporter);
  }
  preprocessing.is_deep = is_meant_for_deep_pixels(port);
  check_port(port);

  if (before && *before != preprocessing) {
    reporter.note("recipe-replaced"_code, cat("the flags change the preprocessing of `", port.name,
                                              "` to ", preprocessing.flags()));
  }
  if (const auto taken = defaults_taken(preprocessing, flags); !before && !taken.empty()) {
    reporter.note("recipe-defaults"_code,
                  cat("assuming ", join(taken, " "), " for `", port.name, "`"),
                  "set these too if training used other values");
  }
}

}  // namespace

bool normalize_alike(const Preprocessing& a, const Preprocessing& b) {
  for (int channel = 0; channel < a.channels(); ++channel) {
    for (const float pixel : {0.0F, 255.0F}) {
      const float value = a.normalize(pixel, channel);
      if (std::abs(value - b.normalize(pixel, channel)) > 1e-3F * std::abs(value) + 1e-6F) {
        return false;
      }
    }
  }
  return true;
}

bool looks_meant_for_unit_pixels(const Preprocessing& preprocessing) {
  const auto [low, high] =
      std::minmax_element(preprocessing.mean.begin(), preprocessing.mean.end());
  return (*low > 0 && *high < 1) || std::abs(preprocessing.deviation[0]) < 1;
}

void infer_preprocessings_from_graph(Description& description, Reporter& reporter) {
  for (Port& port : description.inputs) {
    const std::optional<float> top = port.in_graph ? port.in_graph->full_scale() : std::nullopt;
    if (!top || port.preprocessing || port.dtype == "int8" || port.dtype.ends_with("int16") ||
        (port.dtype == "uint8" && top != 255.0F)) {
      continue;
    }
    port.preprocessing = {.color = color_of(*port.in_graph), .deviation = {UINT8_MAX / *top}};
    reporter.note(
        "recipe-inferred"_code,
        cat("from the graph's own preprocessing, images for `", port.name, "` get ",
            port.preprocessing->flags()),
        "the graph does not show the channel order or resize; set them if training differed");
  }
}

std::optional<float> give_way_to_graph(Port& port) {
  const std::optional<float> top = port.in_graph ? port.in_graph->full_scale() : std::nullopt;
  Preprocessing& preprocessing = port.preprocessing.value();
  if (!top || preprocessing.range() == Range{0, *top}) return std::nullopt;
  preprocessing.mean = {0};
  preprocessing.deviation = {UINT8_MAX / *top};
  return top;
}

void apply_preprocessing_flags(Description& description, const PreprocessingFlags& flags,
                               Reporter& reporter) {
  if (!flags.any()) return;
  bool applied = false;
  for (Port& port : description.inputs) {
    if (!port.layout) continue;
    try {
      apply_to(port, flags, reporter);
    } catch (const Invalid& cause) {
      throw Error("recipe-invalid"_code,
                  cat("cannot prepare images for the input `", port.name, "`: ", cause.what()),
                  "correct that flag");
    }
    applied = true;
  }
  if (!applied) {
    throw Error("recipe-invalid"_code,
                "preprocessing flags are given, but no input has the shape of one image",
                "leave them out, and give .npy arrays that are already preprocessed");
  }
}

}  // namespace edgewise
