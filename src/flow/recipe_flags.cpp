#include "flow/recipe_flags.h"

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
  recipe.pad_value = flags.pad_value.value_or(recipe.pad_value);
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

/// Warns if the recipe normalizes what the graph normalizes again. Integers cannot hold the result,
/// so they get plain pixels instead.
void check_against_graph(Port& port, Reporter& reporter) {
  const std::optional<float> top = port.in_graph ? port.in_graph->full_scale() : std::nullopt;
  if (!top || port.recipe->range() == Range{0, *top}) return;
  const bool integers = port.dtype == "uint8" && top == 255.0F;
  reporter.warn(
      code::normalized_twice,
      cat("the graph already normalizes `", port.name, "` (", port.in_graph->text(),
          "), so --mean and --std ", integers ? "are ignored" : "normalize it a second time"),
      cat("leave them out; the graph expects values from 0 to ", *top));
  if (!integers) return;
  port.recipe->mean = {0};
  port.recipe->deviation = {1};
}

/// ImageNet's red mean is the largest, which tells the network's own order. Otherwise it is RGB.
Color color_of(const Normalization& in_graph) {
  if (in_graph.mean.size() == 1) return Color::gray;
  const bool network_takes_bgr = in_graph.mean[2] > 1.1F * in_graph.mean[0];
  const bool swaps = in_graph.channel_order[0] == 2;
  return network_takes_bgr != swaps ? Color::bgr : Color::rgb;
}

void apply_to(Port& port, const RecipeFlags& flags, bool calibrated, Reporter& reporter) {
  const std::optional<Recipe> before = port.recipe;
  Recipe defaults;
  if (port.picture_size()[0] == 1) defaults.color = Color::gray;
  const Recipe& recipe = port.recipe.emplace(with_flags(before.value_or(defaults), flags));
  if (flags.mean || flags.deviation) check_against_graph(port, reporter);
  check_port(port);

  if (before && calibrated && before->range() != recipe.range()) {
    reporter.warn(
        code::recipe_replaced,
        cat("the flags change the range of `", port.name, "`, but the model was calibrated for ",
            before->flags(), ", so its results will be wrong"),
        "convert the source model, or optimize its archive, again with these flags");
  } else if (before && *before != recipe) {
    reporter.note(code::recipe_replaced, cat("the flags change the preprocessing of `", port.name,
                                             "` to ", recipe.flags()));
  }
  if (const auto taken = defaults_taken(recipe, flags); !before && !taken.empty()) {
    reporter.note(code::recipe_defaults,
                  cat("assuming ", join(taken, " "), " for `", port.name, "`"),
                  "state these too if training used other values");
  }
  if ((flags.mean || flags.deviation) && looks_meant_for_unit_pixels(recipe)) {
    reporter.warn(code::recipe_invalid,
                  "--mean or --std looks as if it were meant for pixels of 0..1",
                  "the input is (pixel - mean) / std with pixels of 0..255; --std 255 gives 0..1");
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
    reporter.note(code::recipe_inferred,
                  cat("from the graph's own preprocessing, pictures for `", port.name, "` get ",
                      port.recipe->flags()),
                  "the graph does not prove the colour order or the resizing; state them if "
                  "training used others");
  }
}

void apply_recipe_flags(Description& description, const RecipeFlags& flags, bool calibrated,
                        Reporter& reporter) {
  if (!flags.any()) return;
  bool applied = false;
  for (Port& port : description.inputs) {
    if (!port.layout) continue;
    try {
      apply_to(port, flags, calibrated, reporter);
    } catch (const Invalid& cause) {
      throw Error(code::recipe_invalid,
                  cat("cannot prepare pictures for the input `", port.name, "`: ", cause.what()),
                  "correct that flag");
    }
    applied = true;
  }
  if (!applied) {
    throw Error(code::recipe_invalid,
                "preprocessing flags are given, but no input has the shape of one picture",
                "leave them out, and give .npy arrays that are already preprocessed");
  }
}

}  // namespace edgewise
