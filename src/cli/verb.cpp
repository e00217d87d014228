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
  option(
      "--limit", Takes::pairs, "NAME=N", "Raise a limit on input files: " + join(names(Ceiling{})),
      [&ceilings = grammar.supervisor.ceilings](const std::string& value) { ceilings.set(value); })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

Verb Verb::sub_verb(const char* name, const char* summary, const char* example) {
  app_.require_subcommand(0, 1);
  return {grammar_, name, summary, example, &app_};
}

const CLI::App& Grammar::verb_in(std::span<const std::string> words) const {
  const CLI::App* verb = &app;
  for (const std::string& word : words) {
    for (const CLI::App* inner : verb->get_subcommands(nullptr)) {
      if (inner->get_name() == word) verb = inner;
    }
  }
  return *verb;
}

void Verb::add_invocation(BuildOptions& options) const {
  options.scratch = grammar_.invocation.scratch;
  for (const CLI::Option* given : app_.get_options()) {
    const std::string name = given->get_name() == "more" ? "--calib" : given->get_name();
    if (!name.starts_with("--") || name == "--output" || name == "--json" || name == "--threads") {
      continue;
    }
    const Takes takes = grammar_.of(given).takes;
    constexpr std::array with_paths{Takes::path, Takes::paths, Takes::class_names, Takes::anchors};
    for (const std::string& value : given->results()) {
      options.given_flags.push_back({name,
                                     takes != Takes::nothing ? std::optional(value) : std::nullopt,
                                     contains(with_paths, takes)});
    }
  }
}

CLI::Option* Verb::choice(const std::string& name, const char* value_name,
                          const std::vector<std::string>& words, const std::string& help,
                          std::function<void(const std::string&)> read) {
  const auto read_word = [=, read = std::move(read)](const std::string& value) {
    std::string word = lowercase(value);
    std::ranges::replace(word, '_', '-');
    require(contains(words, word), name, " takes one of ", join(words), ", not `", value, "`");
    read(word);
  };
  return declare(option(name, Takes::choice, value_name, cat(help, ": ", join(words)), read_word),
                 Takes::choice, words);
}

CLI::Option* Verb::list(const std::string& name, Takes takes, const char* value_name,
                        std::vector<std::string>& target, const std::string& help) {
  const auto add = [&target](const std::vector<std::string>& values) {
    append(target, values);
    return true;
  };
  CLI::Option* option = declare(app_.add_option(name, add, help), takes);
  if (!name.starts_with('-')) {
    return option->type_name(value_name)->expected(1, -1)->allow_extra_args();
  }
  // If it expected several values, CLI11 would take brackets apart in some releases.
  return option->type_name(cat(value_name, " ..."))->take_all();
}

void Verb::number(const std::string& name, std::optional<float>& target, float low, float high,
                  const std::string& help) {
  option(name, Takes::number, "X", help, [=, &target](const std::string& value) {
    target = parse_float(value).value_or(-1);
    require(target >= low && target <= high, name, " takes a number from ", low, " to ", high,
            ", not `", value, "`");
  });
}

void Verb::model(ModelOptions& options, bool file_required) {
  text("file", "FILE", options.file,
       "An ONNX, TFLite, Caffe or .har model, an .ewa archive, an .ewm compiled model, or to run, "
       "a bundle")
      ->required(file_required);
  list("--tensor-shapes", Takes::pairs, "NAME=[1,3,H,W]", options.parse.tensor_shapes,
       "Shapes for inputs with dynamic axes; an input may have several");
  list("--fix-input", Takes::pairs, "NAME=VALUE", options.parse.fixed_inputs,
       "Make an input constant: numbers, or a .npy array");
  list("--state", Takes::pairs, "OUTPUT=INPUT", options.parse.states,
       "Feed an output back on the next sample");
  text("--weights", "FILE", options.parse.weights,
       "A .prototxt's weights (the .caffemodel beside it)");

  declare(text("--class-names", "FILE", options.class_names, "One name on each line"),
          Takes::class_names);
  plugins(options);
  ParseFlags& parse = options.parse;
  const auto add_tasks = [&parse](const std::string& value) {
    std::string words = lowercase(value);
    std::ranges::replace(words, '_', '-');
    for (const std::string_view word : split(words, ',')) {
      require(contains(task_names(), trim(word)), "--task takes one of ", join(task_names()),
              ", not `", word, "`");
      parse.tasks.emplace_back(trim(word));
    }
  };
  declare(option("--task", Takes::texts, "NAME[,...]",
                 "What the outputs mean, where the graph cannot show it: " + join(task_names()),
                 add_tasks),
          Takes::texts, task_names())
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
  app_.option_defaults()->group("The cut before postprocessing (automatic by default)");
  list("--start-node-names", Takes::nodes, "NAME...", parse.names.starts,
       "Nodes or tensors at which the network starts");
  list("--end-node-names", Takes::nodes, "NAME...", parse.names.ends,
       "Nodes or tensors at which it ends");
  flag("--no-cut", parse.cut, false, "Keep the postprocessing tail in the network");
  flag("--keep-outputs", parse.keep_outputs, true, "Keep an auxiliary training head");
  choice("--views", "FORM", parse.views, "How to run views or batch items");
  text("--zoo", "CFG_ROOT", parse.zoo, "Take end nodes and preprocessing from a Hailo Model Zoo");
  app_.option_defaults()->group("Decoding a detector that was exported without its tail");
  std::vector<std::string> families;
  for (const Task* task : all_tasks()) append(families, task->families());
  choice("--decoder", "NAME", families, "The detector's family",
         [&parse](const auto& word) { parse.decoder = word; });
  list("--anchors", Takes::anchors, "W,H,...[;...]", parse.anchors,
       "In pixels, finest stride first, or a file of them");
  list("--strides", Takes::strides, "A,B,...", parse.strides, "If the output shapes are ambiguous");
  declare(list("--roles", Takes::texts, "A,B,...", parse.roles,
               "What a stride's tensors hold, in order"),
          Takes::texts, names(Role{}));
  app_.option_defaults()->group("Preprocessing (as in training; stored in the model)");
  declare(text("--color", "ORDER", options.preprocessing.color, "rgb, bgr or gray"), Takes::choice,
          names(Color{}));
  declare(text("--mean", "A[,B,C]", options.preprocessing.mean,
               "Subtracted from pixels of 0..255, in the model's channel order"),
          Takes::numbers);
  declare(
      text("--std", "A[,B,C]", options.preprocessing.deviation, "Divides the pixels after --mean"),
      Takes::numbers);
  declare(text("--resize", "MODE", options.preprocessing.resize,
               "stretch, letterbox, letterbox-top-left, line or center-crop:SHORT_SIDE"),
          Takes::text, names(Fit{}));
  integer("--pad-value", options.preprocessing.pad_value, 0, UINT8_MAX,
          "The letterbox's fill value (114)");
  flag("--antialias", options.preprocessing.antialias, true, "Resize as Pillow and torchvision do");
  flag("--no-antialias", options.preprocessing.antialias, false,
       "Resize as OpenCV does, which is the default");
  integer("--sample-rate", options.audio.sample_rate, 1000, 768000,
          "That of sound in training (each file's own)");
  integer("--hop", options.audio.hop, 1, INT32_MAX,
          "The samples of sound from one window to the next (the window's length)");
  camera(options.camera);

  RewriteLog& log = grammar_.supervisor.rewrites;
  app_.option_defaults()->group("Finding a rewrite that is at fault");
  flag("--trace-rewrites", log.trace, &grammar_.reporter, "Number each rewrite in a note");
  integer("--max-rewrites", log.most, 0, INT32_MAX, "Apply only the first N rewrites");
  app_.option_defaults()->group("Options");
}

void Verb::plugins(ModelOptions& options) {
  option("--plugin", Takes::paths, "FILE.so", "A library of your own operators; may be repeated",
         [&options](const std::string& value) { options.plugins.emplace_back(value); })
      ->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

void Verb::camera(CameraFlags& flags) {
  app_.option_defaults()->group("Input format on the device (stored in the model)");
  const std::string types = join(names(PixelFormat{})) + " or featuremap";
  const auto read = [&flags, types](const std::string& value) {
    flags.featuremap = lowercase(value) == "featuremap";
    flags.format = enum_named<PixelFormat>(lowercase(value));
    require(flags.featuremap || flags.format, "--input-type takes ", types, ", not `", value, "`");
  };
  declare(option("--input-type", Takes::choice, "TYPE", types, read), Takes::choice,
          names(PixelFormat{}), std::array{"featuremap"});
  choice("--input-range", "RANGE", flags.range, "The range of YUV frames");
  choice("--input-layout", "LAYOUT", flags.layout, "For rgb, bgr and yuv444 frames (nhwc)");
  size("--frame-size", flags.size, "The size of raw frames (the model's input size)");
  integer("--row-stride", flags.row_stride, 0, INT32_MAX, "In bytes, where rows are padded");
  app_.option_defaults()->group("Options");
}

void Verb::size(const std::string& name, std::optional<ImageSize>& target,
                const std::string& help) {
  option(name, Takes::size, "WxH", help, [name, &target](const std::string& value) {
    const std::string text = lowercase(value);
    const std::vector<std::string_view> sides = split(text, 'x');
    target = {parse_integer(sides.front()).value_or(0), parse_integer(sides.back()).value_or(0)};
    require(sides.size() == 2 && std::min(target->width, target->height) > 0 &&
                std::max(target->width, target->height) <= UINT16_MAX,
            name, " takes a width and a height such as 1920x1080, not `", value, "`");
  });
}

void Verb::target(TargetFlags& flags) {
  declare(option(target_flags, Takes::targets, "TARGET",
                 "What to build for: cpu, or an NPU that `edgewise targets` lists",
                 [&flags](const std::string& value) { flags.target = target_named(value); }),
          Takes::targets, target_names());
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
  declare(app_.add_option(target_flags, add, "Those that `edgewise targets` lists, or all"),
          Takes::targets, target_names(), std::array{"all"})
      ->type_name("TARGET[,...]")
      ->expected(1, -1)
      ->allow_extra_args(false);
}

void Verb::placement(FitOptions& options) {
  app_.option_defaults()->group("Placement on an NPU");
  list("--run-on-cpu", Takes::nodes, "NODE...", options.run_on_cpu, "Keep these nodes on the host");
  list("--run-on-npu", Takes::nodes, "NODE...", options.run_on_npu,
       "Give these to the vendor's compiler as they are");
  flag("--no-rewrite", options.rewrite, false, "Do not rewrite nodes to fit the NPU");
  app_.option_defaults()->group("Options");
}

void Verb::configs(BuildOptions& options) {
  for (const Vendor& vendor : all_vendors()) {
    if (!vendor.config) continue;
    const ConfigFormat& own = *vendor.config;
    option(own.flag, Takes::path, own.value_name, own.help,
           [&](const std::string& value) { options.configs[own.flag] = value; });
  }
}

void Verb::calibration(BuildOptions& options, const std::string& help) {
  list("--calib,--calib-path,--calib-set-path", Takes::samples, "[NAME=]PATH", options.calibration,
       "A folder or a .txt list of images, or .npy, .npz or raw arrays; " + help);
  list("more", Takes::samples, "PATH", options.calibration, "More calibration samples");
  trust(options.trust);
}

void Verb::trust(Trust& target) {
  flag("--trust-samples", target, Trust::yes, "Take samples as they are, even if they look wrong");
}

void Verb::quantization(QuantizeFlags& flags) {
  const auto bits = [&](const std::string& name, std::optional<int>& target, int other,
                        const std::string& help) {
    option(name, Takes::integer, "N", help, [=, &target](const std::string& value) {
      require(value == "8" || value == cat(other), name, " takes 8 or ", other, ", not `", value,
              "`");
      target = value == "8" ? 8 : other;
    });
  };
  app_.option_defaults()->group("Quantization");
  choice("--effort", "LEVEL", flags.effort, "How long to work on accuracy");
  choice("--ranges", "METHOD", flags.ranges, "How to calibrate activation ranges");
  number("--percentile", flags.percentile, 50, 100, "For --ranges percentile (99.99)");
  declare(list("--skip", Takes::texts, "STEP[,...]", flags.skipped,
               "Steps to leave out: " + join(names(Technique{}))),
          Takes::texts, names(Technique{}));
  bits("--weight-bits", flags.weight_bits, 4, "8 or 4, for all layers");
  bits("--activation-bits", flags.activation_bits, 16, "8 or 16, for all tensors");
  list("--precision", Takes::pairs, "NAME=KIND", flags.precisions,
       "For a node, a tensor or a pattern: " + join(names(Precision{})));
  number("--max-loss", flags.max_loss, 0, 100,
         "Use mixed precision to lose at most X points of the metric");
  text("--images", "DIR", flags.images, "The images on which the loss is measured");
  text("--labels", "FILE", flags.labels, "Their labels, as for `eval`");
  app_.option_defaults()->group("Options");
}

void Verb::threads(int& target, const char* fallback) {
  integer("--threads", target, 1, 1024, cat("Threads to use (", fallback, ")"));
}

void Verb::json_lines() {
  app_.add_flag("--jsonl")
      ->description("Print one JSON object for each sample or frame, as soon as it is done")
      ->excludes("--json");
}

void Verb::samples(std::vector<std::string>& target, const char* besides) {
  list("--input", Takes::samples, "NAME=PATH", target, "A sample for a named input");
  list("paths", Takes::samples, "PATH", target,
       cat("Images, frames, .npy arrays, or folders of them", besides));
}

void Verb::labelled_images(LabelPaths& paths, std::optional<int32_t>& offset) {
  text("--images", "DIR", paths.images, "The images")->required();
  text("--labels", "PATH", paths.labels,
       "A COCO instances file, a folder of YOLO's text files, masks or depths, lines of `file "
       "label`, or the images' own class folders");
  integer("--label-offset", offset, 0, INT32_MAX,
          "Added to a classifier's labels, as 1 for a background class");
}

void Verb::stage(std::optional<Stage>& target) {
  choice("--stage", "STAGE", target, "The stage to run (the file's last, in the runtime)");
}

void Verb::device(std::optional<RunDevice>& target) {
  choice("--device", "DEVICE", target, "Where a bundle's NPU segments run (the first that can)");
}

void Verb::decoding(DecodeOptions& options, const DecodeOptions& usual) {
  const auto fallback = [](const auto& own, const char* plain) {
    return own ? cat(" (", *own, ")") : cat(" (the graph's own, or ", plain, ")");
  };
  number("--score-threshold", options.score_threshold, 0, 1,
         "Keep detections that score higher" + fallback(usual.score_threshold, "0.25"));
  number("--iou-threshold", options.iou_threshold, 0, 1,
         "Suppress boxes of a class that overlap more" + fallback(usual.iou_threshold, "0.45"));
  integer("--max-detections", options.max_detections, 1, INT32_MAX,
          "The most detections or classes per image" + fallback(usual.max_detections, "300"));
}

CLI::Option* Verb::option(const std::string& name, Takes takes, const char* value_name,
                          const std::string& help, std::function<void(const std::string&)> read) {
  const auto read_one = [name, read = std::move(read)](const std::vector<std::string>& values) {
    for (const std::string& value : values) {
      require(!value.empty(), name, " is given an empty value");
      read(value);
    }
    return true;
  };
  return declare(app_.add_option(name, read_one, help), takes)->type_name(value_name);
}

}  // namespace edgewise::cli
