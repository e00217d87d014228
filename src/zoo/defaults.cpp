#include "zoo/defaults.h"

#include <algorithm>
#include <array>
#include <cmath>

#include "zoo/model_script.h"

namespace edgewise {
namespace {

namespace fs = std::filesystem;

/// Null if the dotted `path` is absent or null.
const Document* find_setting(const Document& config, std::string_view path) {
  const Document* value = &config;
  for (const std::string_view key : split(path, '.')) {
    value = value->is<Document::Map>() ? value->find(key) : nullptr;
    if (value == nullptr || value->is<std::nullptr_t>()) return nullptr;
  }
  return value;
}

template <class T>
T setting(const Document& config, std::string_view path, const T& fallback = {}) {
  const Document* value = find_setting(config, path);
  require(value == nullptr || value->is<T>(), "`", path, "` has a value of the wrong type");
  return value == nullptr ? fallback : value->as<T>();
}

std::vector<float> numbers(const Document& config, std::string_view path) {
  std::vector<float> values;
  for (const Document& item : setting<Document::List>(config, path)) {
    require((item.is<int64_t>() || item.is<double>()) && std::abs(item.number()) < 1e30, "`", path,
            "` is not a list of numbers");
    values.push_back(static_cast<float>(item.number()));
  }
  return values;
}

/// One side of `parser.nodes`: null, a name or a list of names.
std::vector<std::string> node_names(const Document& side) {
  std::vector<std::string> names;
  for (const Document& name :
       side.is<Document::List>() ? side.as<Document::List>() : Document::List(1, side)) {
    if (name.is<std::nullptr_t>()) continue;
    require(name.is<std::string>() || name.is<int64_t>(), "`parser.nodes` holds more than names");
    names.push_back(name.is<int64_t>() ? cat(name.as<int64_t>()) : name.as<std::string>());
  }
  return names;
}

/// Height, width and channels, or zeros.
std::array<int32_t, 3> input_size(const Document& config) {
  std::vector<float> sizes = numbers(config, "preprocessing.input_shape");
  const Document* described = find_setting(config, "info.input_shape");
  if (sizes.empty() && described != nullptr && described->is<std::string>()) {
    for (const std::string_view part : split(described->as<std::string>(), 'x')) {
      sizes.push_back(parse_float(part).value_or(0));
    }
  }
  const auto plausible = [](float size) { return size >= 1 && size <= UINT16_MAX; };
  if (sizes.size() != 3 || !std::ranges::all_of(sizes, plausible)) return {};
  return {static_cast<int32_t>(sizes[0]), static_cast<int32_t>(sizes[1]),
          static_cast<int32_t>(sizes[2])};
}

/// The zoo's preprocessing is in Python functions, which a config only names.
void read_fit(const Document& config, ZooDefaults& zoo_defaults) {
  const auto preprocessing = setting<std::string>(config, "preprocessing.meta_arch");
  const auto is = [&](std::initializer_list<std::string_view> names) {
    return contains(names, preprocessing);
  };
  const auto pad = [&](Fit fit, int64_t grey) {
    require(grey >= 0 && grey <= UINT8_MAX, "`preprocessing.padding_color` is not in 0..255");
    zoo_defaults.fit = fit;
    zoo_defaults.pad_value = static_cast<int32_t>(grey);
  };
  const int32_t height = input_size(config)[0];
  const auto crop = [&](int32_t short_side) {
    if (short_side == 0 || short_side < height) return;
    zoo_defaults.fit = Fit::center_crop;
    zoo_defaults.short_side = short_side;
  };
  const auto grey = [&] { return setting<int64_t>(config, "preprocessing.padding_color"); };
  if (is({"yolo_v5", "yolov8_pose"})) {
    const bool centred = setting(config, "preprocessing.centered", true);
    pad(centred ? Fit::letterbox : Fit::letterbox_top_left, grey());
  }
  if (is({"mobilenet_ssd_ar"})) pad(Fit::letterbox_top_left, grey());
  if (is({"centernet"})) pad(Fit::letterbox, 0);
  if (is({"yolo_v3", "mobilenet_ssd", "resnet_ssd", "regnet_detection", "lprnet"})) {
    zoo_defaults.fit = Fit::stretch;
  }
  if (is({"basic_resnet", "resnet_pruned"})) crop(256);
  if (is({"vit"})) crop(248);
  if (is({"mobilenet"})) crop((height * 8 + 3) / 7);  // The central 87.5%.
  if (is({"efficientnet"}) && height > 0) crop(height + 32);
}

/// The script that serves every chip, or else that of the first chip that has one.
std::optional<Path> find_script(const Zoo& zoo, const Path& file, const std::string& name) {
  std::error_code error;
  std::vector<Path> places;
  for (fs::directory_iterator chip(zoo.root() / "alls", error), end; chip != end;
       chip.increment(error)) {
    places.push_back(chip->path() / "base");
  }
  std::sort(places.begin(), places.end());
  places.insert(places.begin(), {file.parent_path(), zoo.root() / "alls/generic"});
  for (const Path& place : places) {
    if (fs::is_regular_file(place / name, error)) return place / name;
  }
  return std::nullopt;
}

/// Null if the config names a script that cannot be used.
std::optional<ScriptedInput> scripted_input(const Zoo& zoo, const Path& file,
                                            const Document& config, Reporter& reporter) {
  const auto name = setting<std::string>(config, "paths.alls_script");
  if (name.empty()) return ScriptedInput{};
  try {
    const std::optional<Path> script = find_script(zoo, file, name);
    require(script.has_value(), "it is not under `", zoo.root() / "alls", "`");
    return read_scripted_input(alls::parse(read_possibly_empty(*script)));
  } catch (const Invalid& cause) {
    reporter.warn("zoo-invalid"_code,
                  cat("cannot use the model script `", name, "`: ", cause.what()),
                  "restore or correct it; it may swap the channels and overrule the YAML's mean "
                  "and std, so no model gets this preprocessing");
    return std::nullopt;
  }
}

void read_colors(const Document& config, const std::optional<ScriptedInput>& script,
                 ZooDefaults& zoo_defaults) {
  const bool swapped =
      setting<bool>(config, "hn_editor.bgr2rgb") || (script && script->swaps_channels);
  if (script && !script->mean.empty()) {
    zoo_defaults.mean = script->mean;
    zoo_defaults.deviation = script->deviation;
  } else {
    zoo_defaults.mean = numbers(config, "parser.normalization_params.mean_list");
    zoo_defaults.deviation = numbers(config, "parser.normalization_params.std_list");
    if (swapped) {  // The YAML's values are for the host's images, which are RGB.
      std::reverse(zoo_defaults.mean.begin(), zoo_defaults.mean.end());
      std::reverse(zoo_defaults.deviation.begin(), zoo_defaults.deviation.end());
    }
  }
  int32_t channels = input_size(config)[2];
  const bool packed =
      setting<bool>(config, "hn_editor.rgbx") || setting<bool>(config, "hn_editor.yuv2rgb");
  if (packed || (channels == 0 && (zoo_defaults.mean.size() == 3 || zoo_defaults.fit))) {
    channels = 3;
  }
  if (swapped) {
    zoo_defaults.color = Color::bgr;
  } else if (channels == 1) {
    zoo_defaults.color = Color::gray;
  } else if (channels == 3 && script) {
    zoo_defaults.color = Color::rgb;
  }
}

}  // namespace

ZooDefaults zoo_defaults_of(const Zoo& zoo, const Path& file, const Document& config,
                            Reporter& reporter) {
  ZooDefaults zoo_defaults;
  zoo_defaults.network = file.stem().string();
  try {
    if (const auto nodes = setting<Document::List>(config, "parser.nodes"); !nodes.empty()) {
      require(nodes.size() == 2, "`parser.nodes` is not a pair of start nodes and end nodes");
      zoo_defaults.start_nodes = node_names(nodes[0]);
      zoo_defaults.end_nodes = node_names(nodes[1]);
    }
    read_fit(config, zoo_defaults);
    const std::optional<ScriptedInput> script = scripted_input(zoo, file, config, reporter);
    zoo_defaults.lacks_script = !script;
    read_colors(config, script, zoo_defaults);
  } catch (const Invalid& cause) {
    throw Error("zoo-invalid"_code, cat("`", file, "`: ", cause.what()),
                "correct that setting, in this file or a base");
  }
  return zoo_defaults;
}

std::optional<ZooDefaults> find_zoo_defaults(const Path& root, std::string_view model_name,
                                             Reporter& reporter) {
  Zoo zoo(root);
  const std::optional<std::string> network = match_network(model_name, zoo.names());
  if (!network) {
    reporter.note("zoo-unknown-network"_code, cat("the zoo has no network like `", model_name, "`"),
                  zoo.suggest(model_name));
    return std::nullopt;
  }
  const Path file = zoo.file_of(*network);
  ZooDefaults zoo_defaults = zoo_defaults_of(zoo, file, zoo.resolve(file), reporter);
  if (zoo_defaults.lacks_script) zoo_defaults.mean.clear();
  return zoo_defaults;
}

}  // namespace edgewise
