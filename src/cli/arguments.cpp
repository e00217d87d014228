#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/version.h"

namespace edgewise::cli {
namespace {

/// Declares one verb's flags. Each is read as text and converted here, which gives messages in
/// one voice and keeps CLI11's templates, slow to compile, down to two.
class Verb {
 public:
  Verb(CLI::App& app, const char* name, const char* summary, const char* example)
      : app_(*app.add_subcommand(name, summary)) {
    app_.footer(cat("Example:\n  edgewise ", name, " ", example));
    app_.add_flag("--json")->description("Print one JSON object, also on failure");
  }

  template <class Target>
  CLI::Option* text(const std::string& name, const char* value_name, Target& target,
                    const std::string& help) {
    return option(name, value_name, help, [&target](const std::string& value) { target = value; });
  }

  CLI::Option* list(const std::string& name, const char* value_name,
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

  template <class Target>
  void integer(const std::string& name, Target& target, int low, int high,
               const std::string& help) {
    option(name, "N", help, [=, &target](const std::string& value) {
      const std::optional<int64_t> number = parse_integer(value);
      require(number >= low && number <= high, name, " takes a whole number from ", low, " to ",
              high, ", not `", value, "`");
      target = static_cast<int>(*number);
    });
  }

  void fraction(const std::string& name, float& target, const std::string& help) {
    option(name, "X", cat(help, " (", target, ")"), [=, &target](const std::string& value) {
      target = parse_float(value).value_or(-1);
      require(target >= 0 && target <= 1, name, " takes a number from 0 to 1, not `", value, "`");
    });
  }

  void flag(const std::string& name, bool& target, bool value, const std::string& help) {
    app_.add_flag_callback(
        name, [&target, value] { target = value; }, help);
  }

  void model(ModelOptions& options) {
    text("file", "FILE", options.file, "An ONNX model, an .ewa archive or an .ewm compiled model")
        ->required();
    list("--tensor-shapes", "NAME=[1,3,H,W]", options.tensor_shapes,
         "Sizes for inputs with free axes");
    option("--target", "TARGET", "What to build for: cpu", [](const std::string& value) {
      require(value == "cpu", "--target takes only `cpu` in this version, not `", value, "`");
    });
    flag("--no-cut", options.cut, false, "Treat the tail as part of the network");
    text("--class-names", "FILE", options.class_names, "One name on each line");
    app_.option_defaults()->group("Preprocessing (as in training; stored in the model)");
    text("--color", "ORDER", options.recipe.color, "rgb, bgr or gray");
    text("--mean", "A[,B,C]", options.recipe.mean,
         "Subtracted from pixels of 0..255, in the model's channel order");
    text("--std", "A[,B,C]", options.recipe.deviation, "What they are then divided by");
    text("--resize", "MODE", options.recipe.resize,
         "stretch, letterbox, letterbox-top-left or center-crop:SHORT_SIDE");
    integer("--pad-value", options.recipe.pad_value, 0, UINT8_MAX, "The grey of a letterbox (114)");
    app_.option_defaults()->group("Options");
  }

  void threads(int& target, const char* fallback = "all processors") {
    integer("--threads", target, 1, 1024, cat("Threads to use (", fallback, ")"));
  }

  void samples(std::vector<std::string>& target) {
    list("--input", "NAME=PATH", target, "A sample for a named input");
    list("samples", "PATH", target, "JPEG or PNG pictures, .npy arrays, or folders of them");
  }

  void stage(std::optional<Stage>& target) {
    const std::string choices = join(names(Stage{}));
    option("--stage", "STAGE", cat(choices, " (the file's last)"),
           [=, &target](const std::string& value) {
             target = enum_named<Stage>(value);
             require(target.has_value(), "--stage takes one of ", choices, ", not `", value, "`");
           });
  }

  void decoding(DecodeOptions& options) {
    fraction("--score-threshold", options.score_threshold, "Keep detections that score higher");
    fraction("--iou-threshold", options.iou_threshold,
             "Suppress boxes of a class that overlap more");
    integer("--max-detections", options.max_detections, 1, INT32_MAX,
            cat("For each picture (", options.max_detections, ")"));
  }

  /// Makes `command` the result if this verb is the one given.
  template <class Options>
  void gives(const Options& options, std::optional<Command>& command) {
    app_.callback([&] { command = options; });
  }

 private:
  CLI::Option* option(const std::string& name, const char* value_name, const std::string& help,
                      std::function<void(const std::string&)> read) {
    const auto read_one = [name, read = std::move(read)](const std::vector<std::string>& values) {
      require(!values.front().empty(), name, " is given an empty value");
      read(values.front());
      return true;
    };
    return app_.add_option(name, read_one, help)->type_name(value_name);
  }

  CLI::App& app_;
};

/// CLI11's lists swallow every word that follows, the model's name too. So lists are declared to
/// take one word, and here the flag is repeated for each further `NAME=VALUE`.
/// CLI11 takes the words last first.
std::vector<std::string> reversed_words(std::span<const char* const> arguments) {
  constexpr std::array pair_lists{"--tensor-shapes", "--input", "--calib"};
  std::vector<std::string> words;
  std::string list;
  for (const std::string_view word : arguments) {
    if (words.empty() && word == "--json") continue;  // Before the verb; `main` has seen it.
    if (word.starts_with('-')) {
      list = std::count(pair_lists.begin(), pair_lists.end(), word) > 0 ? word : "";
    } else if (!list.empty() && words.back() != list) {
      word.find('=') != std::string_view::npos ? words.push_back(list) : list.clear();
    }
    words.emplace_back(word);
  }
  return {words.rbegin(), words.rend()};
}

class Parser {
 public:
  Parser() {
    app_.set_version_flag("--version", std::string(program_version()));
    app_.footer(
        "Example:\n  edgewise convert yolov8n.onnx --calib pictures/ -o out\n  edgewise run "
        "out/model.ewm street.jpg -o result");
    declare_build({app_, "convert", "Cut, quantize and compile a model in one go",
                   "yolov8n.onnx --calib pictures/ -o out"},
                  convert_, "DIR", true);
    Verb inspect(app_, "inspect", "Show inputs, outputs, operators, cost and the cut",
                 "yolov8n.onnx");
    inspect.model(inspect_);
    inspect.gives(inspect_, command_);
    declare_build({app_, "parse", "Read and cut a model, and save it as a float archive",
                   "yolov8n.onnx -o float.ewa"},
                  parse_, "FILE.ewa", false);
    declare_build({app_, "optimize", "Calibrate and quantize an archive",
                   "float.ewa --calib pictures/ -o int8.ewa"},
                  optimize_, "FILE.ewa", true);
    declare_build({app_, "compile", "Make a model for the CPU runtime from an archive",
                   "int8.ewa -o model.ewm"},
                  compile_, "FILE.ewm", false);
    declare_run(
        {app_, "run", "Run a model on pictures or arrays", "out/model.ewm street.jpg -o result"});
    declare_eval({app_, "eval", "Measure top-1 and top-5, or COCO mAP",
                  "out/model.ewm --images val/ --labels instances_val.json"});
    declare_bench(
        {app_, "bench", "Measure latency and throughput", "out/model.ewm --threads 2 --profile"});
    app_.require_subcommand(0, 1);
  }

  std::optional<Command> parse(int argc, const char* const* argv) {
    std::string cause = "no verb is given";
    try {
      app_.parse(reversed_words({argv + 1, argv + argc}));
      if (command_) return command_;
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ExtrasError&) {
      const std::string word = app_.remaining(true).front();
      const bool verb_expected = app_.get_subcommands().empty() && !word.starts_with('-');
      cause = cat("`", word, verb_expected ? "` is not a verb" : "` is not expected here");
    } catch (const std::exception& error) {
      cause = error.what();
    }
    const std::string verb =
        app_.get_subcommands().empty() ? "" : app_.get_subcommands().front()->get_name() + " ";
    throw Error(code::usage, cause, cat("see `edgewise ", verb, "--help`"));
  }

 private:
  void declare_build(Verb verb, BuildCommand& build, const char* output_name, bool calibrates) {
    verb.model(build.options.model);
    verb.text("-o,--output", output_name, build.options.output, "Where to write")->required();
    if (calibrates) {
      verb.list("--calib", "[NAME=]PATH", build.options.calibration,
                "A folder of pictures, or samples stacked in a .npy array")
          ->required();
      verb.list("more", "PATH", build.options.calibration, "More calibration samples");
    }
    verb.threads(build.options.threads);
    verb.gives(build, command_);
  }

  void declare_run(Verb verb) {
    verb.model(run_.model);
    verb.samples(run_.samples);
    verb.text("-o,--output", "DIR", run_.output,
              "Write output_<i>.npy and an annotated picture here");
    verb.text("--dump-layers", "DIR", run_.dump_layers, "Write every named tensor here");
    verb.stage(run_.stage);
    verb.decoding(run_.decode);
    verb.threads(run_.threads);
    verb.gives(run_, command_);
  }

  void declare_eval(Verb verb) {
    verb.model(eval_.model);
    verb.text("--images", "DIR", eval_.images, "The pictures")->required();
    verb.text("--labels", "FILE", eval_.labels,
              "A COCO instances file, or lines of `file class-index`")
        ->required();
    verb.stage(eval_.stage);
    verb.decoding(eval_.decode);
    verb.threads(eval_.threads);
    verb.gives(eval_, command_);
  }

  void declare_bench(Verb verb) {
    verb.model(bench_.model);
    verb.samples(bench_.samples);
    verb.integer("--runs", bench_.runs, 1, INT32_MAX, cat("Timed runs (", bench_.runs, ")"));
    verb.flag("--profile", bench_.profile, true, "Also time each layer");
    verb.threads(bench_.threads, "1");
    verb.gives(bench_, command_);
  }

  CLI::App app_{"Edgewise gets a trained ONNX model onto an edge device.", "edgewise"};
  BuildCommand convert_{convert_model, {}};
  BuildCommand parse_{parse_model, {}};
  BuildCommand optimize_{optimize_model, {}};
  BuildCommand compile_{compile_model, {}};
  ModelOptions inspect_;
  RunOptions run_;
  EvalOptions eval_;
  BenchOptions bench_;
  std::optional<Command> command_;
};

}  // namespace

std::optional<Command> parse_arguments(int argc, const char* const* argv) {
  return Parser().parse(argc, argv);
}

}  // namespace edgewise::cli
