#include "data/recipe_flags.h"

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

Recipe with_flags(Recipe recipe, const RecipeFlags& flags) {
  if (flags.color) {
    const std::optional<Color> color = enum_named<Color>(lowercase(*flags.color));
    require(color.has_value(), "--color takes rgb, bgr or gray, not `", *flags.color, "`");
    recipe.color = *color;
  }
  if (flags.mean) recipe.mean = parse_numbers("--mean", *flags.mean);
  if (flags.deviation) recipe.deviation = parse_numbers("--std", *flags.deviation);
  if (flags.resize) recipe.set_resize(*flags.resize);
  require(recipe.pads() || flags.pad_value.value_or(recipe.pad_value) == recipe.pad_value,
          "--pad-value is for a letterbox, and --resize is ", recipe.resize_flag());
  recipe.pad_value = flags.pad_value.value_or(recipe.pad_value);
  recipe.antialias = flags.antialias.value_or(recipe.antialias);
  return recipe;
}

std::vector<std::string> defaults_taken(const Recipe& recipe, const RecipeFlags& flags) {
  std::vector<std::string> taken;
  if (!flags.color && recipe.channels() > 1) taken.push_back(cat("--color ", recipe.color));
  if (!flags.mean) taken.push_back(cat("--mean ", join(recipe.mean)));
  if (!flags.deviation) taken.push_back(cat("--std ", join(recipe.deviation)));
  if (!flags.resize) taken.push_back(cat("--resize ", recipe.resize_flag()));
  if (!flags.pad_value && recipe.pads()) taken.push_back(cat("--pad-value ", recipe.pad_value));
  return taken;
}

/// A mean and a std as PyTorch states them, after its division by 255, are meant so.
void scale_to_byte_pixels(Recipe& recipe, Reporter& reporter) {
  if (!looks_meant_for_unit_pixels(recipe)) return;
  const auto all_within = [](const std::vector<float>& values, float low, float high) {
    return std::ranges::all_of(values, [&](float x) { return x >= low && x <= high; });
  };
  if (!all_within(recipe.mean, 0.1F, 0.9F) || !all_within(recipe.deviation, 0.1F, 1)) {
    throw Error("recipe-invalid"_code, "--mean or --std cannot be meant for pixels of 0..255",
                "the input is (pixel - mean) / std with pixels of 0..255; --std 255 gives 0..1");
  }
  for (std::vector<float>* values : {&recipe.mean, &recipe.deviation}) {
    for (float& value : *values) value *= UINT8_MAX;
  }
  reporter.warn("recipe-invalid"_code,
                cat("--mean and --std are for pixels of 0..1, so taking them as --mean ",
                    join(recipe.mean, ","), " --std ", join(recipe.deviation, ",")),
                "state them for pixels of 0..255");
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

void apply_to(Port& port, const RecipeFlags& flags, Reporter& reporter) {
  const std::optional<Recipe> before = port.recipe;
  Recipe defaults;
  if (port.picture_size()[0] == 1) defaults.color = Color::gray;
  Recipe& recipe = port.recipe.emplace(with_flags(before.value_or(defaults), flags));
  if (flags.mean || flags.deviation) {
    check_against_graph(port, reporter);
    if (std::ranges::count(recipe.deviation, 0) == 0) scale_to_byte_pixels(recipe, reporter);
  }
  check_port(port);

  if (before && *before != recipe) {
    reporter.note("recipe-replaced"_code, cat("the flags change the preprocessing of `", port.name,
                                              "` to ", recipe.flags()));
  }
  if (const auto taken = defaults_taken(recipe, flags); !before && !taken.empty()) {
    reporter.note("recipe-defaults"_code,
                  cat("assuming ", join(taken, " "), " for `", port.name, "`"),
                  "state these too if training used other values");
  }
}

}  // namespace

bool normalize_alike(const Recipe& a, const Recipe& b) {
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

bool looks_meant_for_unit_pixels(const Recipe& recipe) {
  const auto [low, high] = std::minmax_element(recipe.mean.begin(), recipe.mean.end());
  return (*low > 0 && *high < 1) || std::abs(recipe.deviation[0]) < 1;
}

void infer_recipes_from_graph(Description& description, Reporter& reporter) {
  for (Port& port : description.inputs) {
    const std::optional<float> top = port.in_graph ? port.in_graph->full_scale() : std::nullopt;
    if (!top || port.recipe || port.dtype == "int8" || (port.dtype == "uint8" && top != 255.0F)) {
      continue;
    }
    port.recipe = {.color = color_of(*port.in_graph), .deviation = {UINT8_MAX / *top}};
    reporter.note("recipe-inferred"_code,
                  cat("from the graph's own preprocessing, pictures for `", port.name, "` get ",
                      port.recipe->flags()),
                  "the graph does not prove the colour order or the resizing; state them if "
                  "training used others");
  }
}

std::optional<float> give_way_to_graph(Port& port) {
  const std::optional<float> top = port.in_graph ? port.in_graph->full_scale() : std::nullopt;
  Recipe& recipe = port.recipe.value();
  if (!top || recipe.range() == Range{0, *top}) return std::nullopt;
  recipe.mean = {0};
  recipe.deviation = {UINT8_MAX / *top};
  return top;
}

void apply_recipe_flags(Description& description, const RecipeFlags& flags, Reporter& reporter) {
  if (!flags.any()) return;
  bool applied = false;
  for (Port& port : description.inputs) {
    if (!port.layout) continue;
    try {
      apply_to(port, flags, reporter);
    } catch (const Invalid& cause) {
      throw Error("recipe-invalid"_code,
                  cat("cannot prepare pictures for the input `", port.name, "`: ", cause.what()),
                  "correct that flag");
    }
    applied = true;
  }
  if (!applied) {
    throw Error("recipe-invalid"_code,
                "preprocessing flags are given, but no input has the shape of one picture",
                "leave them out, and give .npy arrays that are already preprocessed");
  }
}

}  // namespace edgewise
