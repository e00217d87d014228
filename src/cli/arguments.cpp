#include "cli/arguments.h"

#include <CLI/CLI.hpp>

#include "base/version.h"
#include "cli/completion.h"
#include "cli/pipeline_verbs.h"

namespace edgewise::cli {
namespace {

bool is_target(std::string_view word) try {
  target_named(word);
  return true;
} catch (const Invalid&) {
  return false;
}

/// Whether `word`, which follows a value of the list flag `flag`, is another.
bool continues_list(std::string_view flag, std::string_view word) {
  if (flag == "--tensor-shapes" || flag == "--input" || flag == "--calib" ||
      flag == "--precision" || flag == "--quantization" || flag == "--tolerance" ||
      flag == "--limit") {
    return word.find('=') != std::string_view::npos;
  }
  if (flag == "--reference" || flag == "--device-outputs") {
    const std::string ending = lowercase(Path(word).extension().string());
    return ending == ".npy" || ending == ".npz" || ending == ".bin" || ending == ".raw";
  }
  if (flag == "--anchors" || flag == "--strides") {
    return word.find_first_not_of("0123456789.,;x[]() ") == std::string_view::npos;
  }
  if (flag == "--skip") return enum_named<Technique>(word).has_value();
  if (flag == "--target" || flag == "--hw-arch" || flag == "--march") return is_target(word);
  std::error_code ignored;
  const bool is_path =
      is_regular_file(Path(word), ignored) ||
      (word.find('/') != std::string_view::npos && is_directory(Path(word), ignored));
  return (flag.ends_with("-node-names") || flag.starts_with("--run-on-")) && !is_path;
}

/// CLI11's lists swallow every word that follows, the model's name too. So lists are declared to
/// take one word, and here the flag is repeated for each further one.
/// CLI11 takes the words last first.
std::vector<std::string> reversed_words(std::span<const std::string> arguments) {
  std::vector<std::string> words;
  std::string list;
  bool verbatim = false;
  for (const std::string_view word : arguments) {
    if (words.empty() && word == "--json") continue;  // Before the verb; `main` has seen it.
    verbatim = verbatim || word == "--";
    if (verbatim) {
      list.clear();
    } else if (word.starts_with('-')) {
      list = word.substr(0, word.find('='));
    } else if (!list.empty() && words.back() != list) {
      continues_list(list, word) ? words.push_back(list) : list.clear();
    }
    words.emplace_back(word);
  }
  return {words.rbegin(), words.rend()};
}

class Parser {
 public:
  explicit Parser(Ceilings& ceilings) : grammar_{app_, ceilings} {
    app_.set_version_flag("--version", std::string(program_version()));
    app_.footer(
        "Example:\n  edgewise convert yolov8n.onnx --calib pictures/ -o out\n  edgewise run "
        "out/model.ewm street.jpg -o result");
    Verb convert(grammar_, "convert", "Cut, quantize and compile a model in one go",
                 "yolov8n.onnx --calib pictures/ -o out");
    declare_build(convert, convert_, "DIR", true);
    declare_pictures(convert, convert_.options);
    Verb inspect(grammar_, "inspect", "Show inputs, outputs, operators, cost and the cut",
                 "yolov8n.onnx");
    inspect.model(inspect_);
    inspect.target(inspect_.device);
    inspect.threads(unused_threads_, "it needs only one");
    inspect.gives(inspect_, command_);
    Verb parse(grammar_, "parse", "Read and cut a model, and save it as a float archive",
               "yolov8n.onnx -o float.ewa");
    declare_build(parse, parse_, "FILE.ewa", false);
    parse.flag("--compare", parse_.options.compare, true,
               "Run the file as it is beside the parsed graph");
    parse.list("--input", "[NAME=]PATH", parse_.options.compare_samples,
               "A sample to compare on, instead of noise");
    declare_check({grammar_, "check", "Say what each NPU will refuse, and where each node runs",
                   "yolov8n.onnx --target hailo8,rdk-x5"});
    declare_report({grammar_, "report", "Write one page with the verdict, the graph and the cut",
                    "yolov8n.onnx --target hailo8 -o report.html"});
    declare_build({grammar_, "optimize", "Calibrate and quantize an archive",
                   "float.ewa --calib pictures/ -o int8.ewa"},
                  optimize_, "FILE.ewa", true);
    declare_build({grammar_, "compile", "Make a model for the CPU runtime from an archive",
                   "int8.ewa -o model.ewm"},
                  compile_, "FILE.ewm", false);
    declare_export({grammar_, "export",
                    "Write a bundle for a vendor's compiler, or an ONNX or TFLite file",
                    "yolov8n.onnx --target hailo8 --calib pictures/ -o bundle"});
    declare_run({grammar_, "run", "Run a model on pictures or arrays",
                 "out/model.ewm street.jpg -o result"});
    declare_eval({grammar_, "eval",
                  "Measure top-1 and top-5, or the mAP of boxes, masks and keypoints",
                  "out/model.ewm --images val/ --labels instances_val.json"});
    declare_analyze({grammar_, "analyze", "Find the layers that quantization harms, and the cure",
                     "out/model.ewa --calib pictures/"});
    declare_bench({grammar_, "bench", "Measure latency and throughput",
                   "out/model.ewm --threads 2 --profile"});
    pipeline_.declare(grammar_, command_);
    declare_zoo({grammar_, "zoo", "Look networks up in the configs of a Hailo Model Zoo",
                 "info yolov8n --zoo hailo_model_zoo/cfg"});
    Verb targets(grammar_, "targets", "List the NPUs, or the limits of one", "rdk-x5");
    const auto read_target = [this](const auto& name) { targets_.target = target_named(name); };
    targets.offer(targets.option("target", "TARGET", "Its name", read_target), target_names());
    targets.gives(targets_, command_);
    Verb explain(grammar_, "explain", "Explain a diagnostic, or list them all", "free-axes");
    explain.text("code", "CODE", explain_.code, "What a message shows in brackets");
    explain.gives(explain_, command_);
    Verb(grammar_, "completion", "Print a shell's script for completing these words",
         "bash >> ~/.bashrc")
        .choice("shell", "SHELL", shell_, "Which")
        ->required();
    app_.require_subcommand(0, 1);
  }

  std::optional<Command> parse(std::span<const std::string> arguments) {
    if (!arguments.empty() && arguments[0] == completion_request) {
      for (const auto& word : completions(grammar_, arguments.subspan(1))) {
        std::cout << word << '\n';
      }
      return std::nullopt;
    }
    std::string cause;
    try {
      app_.parse(reversed_words(arguments));
      if (shell_) {
        std::cout << completion_script(*shell_);
        return std::nullopt;
      }
      if (command_) return command_;
      cause = "no verb is given";
    } catch (const CLI::Success& request) {
      app_.exit(request);
      return std::nullopt;
    } catch (const CLI::ExtrasError&) {
      const std::string word = app_.remaining(true).front();
      const bool verb_expected = wants_verb() && !word.starts_with('-');
      cause = cat("`", word, verb_expected ? "` is not a verb" : "` is not expected here");
    } catch (const std::exception& error) {
      cause = error.what();
    }
    std::string words;
    for (const CLI::App* given : path()) words += given->get_name() + " ";
    throw Error("usage"_code, cause, cat("see `", words, "--help`"));
  }

 private:
  /// The program, and the verbs that were given.
  std::vector<const CLI::App*> path() const {
    std::vector<const CLI::App*> apps{&app_};
    while (!apps.back()->get_subcommands().empty()) {
      apps.push_back(apps.back()->get_subcommands().front());
    }
    return apps;
  }

  bool wants_verb() const { return !path().back()->get_subcommands(nullptr).empty(); }

  void declare_build(Verb verb, BuildCommand& build, const char* output_name, bool calibrates) {
    declare_job(verb, build.options, output_name, calibrates);
    gives_with_flags(verb, build, build.options);
  }

  template <class Options>
  void gives_with_flags(Verb& verb, Options& options, BuildOptions& build) {
    verb.when_given([this, verb, &options, &build] {
      build.given_flags = verb.given_flags();
      command_ = options;
    });
  }

  static void declare_pictures(Verb& verb, BuildOptions& options) {
    verb.flag("--with-pictures", options.shows_pictures, true,
              "Show some calibration pictures in the report");
  }

  void declare_report(Verb verb) {
    declare_job(verb, report_.build, "FILE.html", true);
    declare_pictures(verb, report_.build);
    gives_with_flags(verb, report_, report_.build);
  }

  static void declare_job(Verb& verb, BuildOptions& options, const char* output_name,
                          bool calibrates) {
    verb.model(options.model, !calibrates);
    verb.target(options.model.device);
    verb.text("-o,--output,--output-dir,--har-path,--output-har-path", output_name, options.output,
              "Where to write")
        ->required(!calibrates);
    if (calibrates) {
      verb.calibration(options, "to quantize with");
      verb.configs(options);
      verb.quantization(options.quantize);
    }
    verb.threads(options.threads);
  }

  void declare_check(Verb verb) {
    verb.model(check_.build.model, false);
    verb.targets(check_.targets);
    verb.placement(check_.build.model.device.fit);
    verb.calibration(check_.build, "to measure the ranges that would share a scale");
    verb.configs(check_.build);
    verb.flag("--nodes", check_.list_nodes, true, "List every node, with its device");
    verb.threads(check_.build.threads);
    verb.gives(check_, command_);
  }

  void declare_export(Verb verb) {
    declare_job(verb, export_.build, "DIR|FILE", true);
    verb.choice("--format", "FORMAT", export_.format, "One file instead of a bundle");
    verb.choice("--stage", "STAGE", export_.stage, "What that file holds");
    verb.integer("--opset", export_.opset, 11, 21,
                 "That of an ONNX file (17, or what its operators need)");
    verb.gives(export_, command_);
  }

  void declare_run(Verb verb) {
    verb.model(run_.model);
    verb.target(run_.model.device);
    verb.samples(run_.samples);
    verb.trust(run_.trust);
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
    verb.target(eval_.model.device);
    verb.labelled_pictures(eval_.data, eval_.label_offset);
    verb.trust(eval_.trust);
    verb.flag("--compare", eval_.compare, true, "Show the float model beside the quantized one");
    verb.stage(eval_.stage);
    verb.decoding(eval_.decode);
    verb.threads(eval_.threads);
    verb.gives(eval_, command_);
  }

  void declare_analyze(Verb verb) {
    BuildOptions& build = analyze_.build;
    verb.model(build.model, false);
    verb.target(build.model.device);
    verb.calibration(build, "to measure on, and to quantize a float model with");
    verb.configs(build);
    verb.quantization(build.quantize);
    verb.integer("--samples", analyze_.samples, 1, INT32_MAX,
                 cat("How many of them to measure on (", analyze_.samples, ")"));
    verb.integer("--top", analyze_.top, 1, INT32_MAX,
                 cat("How many layers to print; --json has all (", analyze_.top, ")"));
    verb.threads(build.threads);
    verb.gives(analyze_, command_);
  }

  void declare_bench(Verb verb) {
    verb.model(bench_.model);
    verb.target(bench_.model.device);
    verb.samples(bench_.samples);
    verb.integer("--runs", bench_.runs, 1, INT32_MAX, cat("Timed runs (", bench_.runs, ")"));
    verb.integer("--batch", bench_.batch, 1, 65'536,
                 "Samples in each run, side by side on the threads (1)");
    verb.flag("--profile", bench_.profile, true, "Also time each layer");
    verb.threads(bench_.threads, "1");
    verb.gives(bench_, command_);
  }

  void declare_zoo(Verb zoo) {
    declare_zoo_root(zoo);
    zoo_verb(zoo.sub_verb("list", "List the networks' names", "--zoo cfg"), list_zoo);

    constexpr auto name_help = "A network's name, or a YAML file of your own";
    Verb info = zoo_verb(
        zoo.sub_verb("info", "Show a network's task, cut and preprocessing", "yolov8n --zoo cfg"),
        describe_network);
    info.text("name", "NAME", zoo_.network, name_help)->required();

    Verb cfg = zoo_verb(zoo.sub_verb("cfg", "Print a network's config with all that it inherits",
                                     "yolov8n --zoo cfg -o yolov8n.yaml"),
                        resolve_network);
    cfg.text("name", "NAME", zoo_.network, name_help)->required();
    cfg.text("-o,--output", "FILE", zoo_.output, "Write the YAML here instead");

    Verb query = zoo_verb(
        zoo.sub_verb("query", "Search all configs with JMESPath",
                     "'networks[?network.network_name==`yolov11n`].parser.nodes' --zoo cfg"),
        query_zoo);
    query.text("expression", "EXPR", zoo_.query, "Its root is {\"networks\": [configs]}")
        ->required();
    query.text("--cache", "FILE", zoo_.cache,
               "Keep the resolved configs here; once it exists, --zoo may be left out");
  }

  void declare_zoo_root(Verb& verb) {
    verb.text("--zoo", "CFG_ROOT", zoo_.root, "The zoo's folder that holds networks/ and base/");
  }

  template <class Result>
  Verb zoo_verb(Verb verb, Result (*action)(const ZooOptions&, Reporter&)) {
    declare_zoo_root(verb);
    verb.when_given([this, action] { command_ = ZooCommand<Result>{action, zoo_}; });
    return verb;
  }

  CLI::App app_{"Edgewise gets a trained ONNX or TFLite model onto an edge device.", "edgewise"};
  Grammar grammar_;
  BuildCommand convert_{convert_model, {}};
  BuildCommand parse_{parse_model, {}};
  BuildCommand optimize_{optimize_model, {}};
  BuildCommand compile_{compile_model, {}};
  ExportOptions export_;
  AnalyzeOptions analyze_;
  CheckOptions check_;
  TargetsOptions targets_;
  ModelOptions inspect_;
  int unused_threads_ = 1;
  RunOptions run_;
  EvalOptions eval_;
  BenchOptions bench_;
  PipelineVerbs pipeline_;
  ReportOptions report_;
  std::optional<Shell> shell_;
  ZooOptions zoo_;
  ExplainOptions explain_;
  std::optional<Command> command_;
};

}  // namespace

std::optional<Command> parse_arguments(std::span<const std::string> words, Ceilings& ceilings) {
  return Parser(ceilings).parse(words);
}

}  // namespace edgewise::cli
