#include "cli/verb.h"

#include <CLI/CLI.hpp>

namespace edgewise::cli {
namespace {

constexpr auto target_flags = "--target,--hw-arch,--march,--accelerator-config";

}  // namespace

std::vector<std::string> target_names() {
  std::vector<std::string> words{"cpu"};
  for (const Chip& chip : all_chips()) words.emplace_back(chip.name);
  return words;
}

Verb::Verb(Grammar& grammar, const char* name, const char* summary, const char* example,
           CLI::App* parent)
    : grammar_(grammar),
      app_(*(parent != nullptr ? *parent : grammar.app).add_subcommand(name, summary)) {
  const std::string outer = parent == nullptr ? "" : parent->get_name() + " ";
  app_.footer(cat("Example:\n  edgewise ", outer, name, " ", example));
  app_.add_flag("--json")->description("Print one JSON object, also on failure");
  option("--limit", "NAME=N", "Allow a file more: " + join(names(Ceiling{})),
         [&ceilings = grammar.ceilings](const std::string& value) { ceilings.set(value); })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

Verb Verb::sub_verb(const char* name, const char* summary, const char* example) {
  app_.require_subcommand(0, 1);
  return {grammar_, name, summary, example, &app_};
}

GivenFlags Verb::given_flags() const {
  GivenFlags flags;
  for (const CLI::Option* given : app_.get_options()) {
    const std::string name = given->get_name() == "more" ? "--calib" : given->get_name();
    if (!name.starts_with("--") || name == "--output" || name == "--json" || name == "--threads") {
      continue;
    }
    for (const std::string& value : given->results()) {
      flags.emplace_back(name, given->get_expected_max() > 0 ? std::optional(value) : std::nullopt);
    }
  }
  return flags;
}

CLI::Option* Verb::list(const std::string& name, const char* value_name,
                        std::vector<std::string>& target, const std::string& help) {
  const auto append = [&target](const std::vector<std::string>& values) {
    target.insert(target.end(), values.begin(), values.end());
    return true;
  };
  const bool positional = !name.starts_with('-');
  return app_.add_option(name, append, help)
      ->type_name(value_name)
      ->expected(1, -1)
      ->allow_extra_args(positional);
}

void Verb::fraction(const std::string& name, std::optional<float>& target,
                    const std::string& help) {
  option(name, "X", help, [=, &target](const std::string& value) {
    target = parse_float(value).value_or(-1);
    require(target >= 0 && target <= 1, name, " takes a number from 0 to 1, not `", value, "`");
  });
}

void Verb::model(ModelOptions& options, bool file_required) {
  text("file", "FILE", options.file,
       "An ONNX or TFLite model, an .ewa archive or an .ewm compiled model")
      ->required(file_required);
  list("--tensor-shapes", "NAME=[1,3,H,W]", options.parse.tensor_shapes,
       "Sizes for inputs with free axes");

  text("--class-names", "FILE", options.class_names, "One name on each line");
  option("--plugin", "FILE.so", "A library of your own operators; may be repeated",
         [&options](const std::string& value) { options.plugins.emplace_back(value); })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  ParseFlags& parse = options.parse;
  app_.option_defaults()->group("The cut (found by itself unless you say otherwise)");
  list("--start-node-names", "NAME...", parse.names.starts,
       "Nodes or tensors at which the network starts");
  list("--end-node-names", "NAME...", parse.names.ends, "Nodes or tensors at which it ends");
  flag("--no-cut", parse.cut, false, "Treat the tail as part of the network");
  flag("--keep-outputs", parse.keep_outputs, true, "Keep an auxiliary training head");
  choice("--views", "FORM", parse.views, "How to run views or batch items");
  text("--zoo", "CFG_ROOT", parse.zoo, "Take end nodes and preprocessing from a Hailo Model Zoo");
  app_.option_defaults()->group("Decoding a detector that was exported without its tail");
  choice("--decoder", "NAME", parse.decoder, "Its family");
  list("--anchors", "W,H,...[;...]", parse.anchors,
       "In pixels, finest stride first, or a file of them");
  list("--strides", "A,B,...", parse.strides, "Where the shapes do not show them");
  app_.option_defaults()->group("Preprocessing (as in training; stored in the model)");
  offer(text("--color", "ORDER", options.recipe.color, "rgb, bgr or gray"), names(Color{}));
  text("--mean", "A[,B,C]", options.recipe.mean,
       "Subtracted from pixels of 0..255, in the model's channel order");
  text("--std", "A[,B,C]", options.recipe.deviation, "What they are then divided by");
  offer(text("--resize", "MODE", options.recipe.resize,
             "stretch, letterbox, letterbox-top-left or center-crop:SHORT_SIDE"),
        names(Fit{}));
  integer("--pad-value", options.recipe.pad_value, 0, UINT8_MAX, "The grey of a letterbox (114)");
  flag("--antialias", options.recipe.antialias, true, "Resize as Pillow and torchvision do");
  flag("--no-antialias", options.recipe.antialias, false,
       "Resize as OpenCV does, which is the default");
  camera(options.camera);
}

void Verb::camera(CameraFlags& flags) {
  app_.option_defaults()->group("What the application passes (stored in the model)");
  const std::string types = join(names(PixelFormat{})) + " or featuremap";
  const auto read = [&flags, types](const std::string& value) {
    flags.featuremap = lowercase(value) == "featuremap";
    flags.format = enum_named<PixelFormat>(lowercase(value));
    require(flags.featuremap || flags.format, "--input-type takes ", types, ", not `", value, "`");
  };
  offer(option("--input-type", "TYPE", types, read), names(PixelFormat{}));
  choice("--input-range", "RANGE", flags.range, "Of YUV");
  choice("--input-layout", "LAYOUT", flags.layout, "Of rgb, bgr and yuv444 (nhwc)");
  size("--frame-size", flags.size, "Of raw frames (the input's own)");
  integer("--row-stride", flags.row_stride, 0, INT32_MAX, "In bytes, where rows are padded");
  app_.option_defaults()->group("Options");
}

void Verb::size(const std::string& name, std::optional<PictureSize>& target,
                const std::string& help) {
  option(name, "WxH", help, [name, &target](const std::string& value) {
    const std::string text = lowercase(value);
    const std::vector<std::string_view> sides = split(text, 'x');
    target = {parse_integer(sides.front()).value_or(0), parse_integer(sides.back()).value_or(0)};
    require(sides.size() == 2 && std::min(target->width, target->height) > 0 &&
                std::max(target->width, target->height) <= UINT16_MAX,
            name, " takes a width and a height such as 1920x1080, not `", value, "`");
  });
}

void Verb::target(TargetFlags& flags) {
  offer(option(target_flags, "TARGET",
               "What to build for: cpu, or an NPU that `edgewise targets` lists",
               [&flags](const std::string& value) { flags.target = target_named(value); }),
        target_names());
  placement(flags.fit);
}

void Verb::targets(std::vector<Target>& targets) {
  const auto add = [&targets](const std::vector<std::string>& words) {
    const std::string all = join(words, ",");
    for (const std::string_view name : split(all, ',')) {
      if (lowercase(trim(name)) != "all") {
        targets.push_back(target_named(trim(name)));
        continue;
      }
      for (const Chip& chip : all_chips()) targets.push_back(target_named(chip.name));
    }
    return true;
  };
  std::vector<std::string> choices = target_names();
  choices.emplace_back("all");
  offer(app_.add_option(target_flags, add, "Those that `edgewise targets` lists, or all"), choices)
      ->type_name("TARGET[,...]")
      ->expected(1, -1)
      ->allow_extra_args(false);
}

void Verb::placement(FitOptions& options) {
  app_.option_defaults()->group("Placement on an NPU");
  list("--run-on-cpu", "NODE...", options.run_on_cpu, "Keep these nodes on the host");
  list("--run-on-npu", "NODE...", options.run_on_npu,
       "Give these to the vendor's compiler as they are");
  flag("--no-rewrite", options.rewrite, false, "Judge and place the nodes as they are");
  app_.option_defaults()->group("Options");
}

void Verb::configs(BuildOptions& options) {
  text("--config", "FILE.yaml", options.config, "Your file for hb_mapper or hb_compile");
  text("--model-script", "FILE.alls", options.model_script, "Your script for Hailo's compiler");
}

void Verb::calibration(BuildOptions& options, const std::string& help) {
  list("--calib,--calib-path,--calib-set-path", "[NAME=]PATH", options.calibration,
       "A folder or a .txt list of pictures, or .npy, .npz or raw arrays; " + help);
  list("more", "PATH", options.calibration, "More calibration samples");
  trust(options.trust);
}

void Verb::trust(Trust& target) {
  flag("--trust-samples", target, Trust::yes, "Take samples as they are, even if they look wrong");
}

void Verb::quantization(QuantizeFlags& flags) {
  const auto number = [&](const std::string& name, std::optional<float>& target, float low,
                          const std::string& help) {
    option(name, "X", help, [=, &target](const std::string& value) {
      target = parse_float(value).value_or(-1);
      require(target >= low && target <= 100, name, " takes a number from ", low, " to 100, not `",
              value, "`");
    });
  };
  const auto bits = [&](const std::string& name, std::optional<int>& target, int other,
                        const std::string& help) {
    option(name, "N", help, [=, &target](const std::string& value) {
      require(value == "8" || value == cat(other), name, " takes 8 or ", other, ", not `", value,
              "`");
      target = value == "8" ? 8 : other;
    });
  };
  app_.option_defaults()->group("Quantization");
  choice("--effort", "LEVEL", flags.effort, "How long to work on accuracy");
  choice("--ranges", "METHOD", flags.ranges, "How to choose activations' ranges");
  number("--percentile", flags.percentile, 50, "The share of values that they hold (99.99)");
  list("--skip", "STEP[,...]", flags.skipped, "Steps to leave out: " + join(names(Technique{})));
  bits("--weight-bits", flags.weight_bits, 4, "8 or 4, for all layers");
  bits("--activation-bits", flags.activation_bits, 16, "8 or 16, for all tensors");
  list("--precision", "NAME=KIND", flags.precisions,
       "For a node, a tensor or a pattern: " + join(names(Precision{})));
  number("--max-loss", flags.max_loss, 0, "Add bits until no more points of top-1 or mAP are lost");
  text("--images", "DIR", flags.images, "The pictures on which the loss is measured");
  text("--labels", "FILE", flags.labels, "Their labels, as for `eval`");
  app_.option_defaults()->group("Options");
}

void Verb::threads(int& target, const char* fallback) {
  integer("--threads", target, 1, 1024, cat("Threads to use (", fallback, ")"));
}

void Verb::samples(std::vector<std::string>& target) {
  list("--input", "NAME=PATH", target, "A sample for a named input");
  list("samples", "PATH", target, "Pictures, frames, .npy arrays, or folders of them");
}

void Verb::labelled_pictures(LabelPaths& paths, std::optional<int32_t>& offset) {
  text("--images", "DIR", paths.images, "The pictures")->required();
  text("--labels", "PATH", paths.labels,
       "A COCO instances file, a folder of YOLO's text files, lines of `file class-index`, or the "
       "pictures' own class folders");
  integer("--label-offset", offset, 0, INT32_MAX,
          "Added to a classifier's labels, as 1 for a background class");
}

void Verb::stage(std::optional<Stage>& target) {
  choice("--stage", "STAGE", target, "What to run, by default the file's last in the runtime");
}

void Verb::decoding(DecodeOptions& options) {
  const auto fallback = [](const auto& own, const char* usual) {
    return own ? cat(" (", *own, ")") : cat(" (the graph's own, or ", usual, ")");
  };
  fraction("--score-threshold", options.score_threshold,
           "Keep detections that score higher" + fallback(options.score_threshold, "0.25"));
  fraction("--iou-threshold", options.iou_threshold,
           "Suppress boxes of a class that overlap more" + fallback(options.iou_threshold, "0.45"));
  integer(
      "--max-detections", options.max_detections, 1, INT32_MAX,
      "For each picture, or of a classifier's classes" + fallback(options.max_detections, "300"));
}

CLI::Option* Verb::option(const std::string& name, const char* value_name, const std::string& help,
                          std::function<void(const std::string&)> read) {
  const auto read_one = [name, read = std::move(read)](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      require(!value.empty(), name, " is given an empty value");
      read(value);
    }
    return true;
  };
  return app_.add_option(name, read_one, help)->type_name(value_name);
}

void Verb::when_given(std::function<void()> action) { app_.callback(std::move(action)); }

}  // namespace edgewise::cli
