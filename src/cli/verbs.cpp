#include "cli/verb.h"
#include "tasks/list.h"

namespace edgewise::cli {
namespace {

void declare_job(Verb& verb, BuildOptions& options, const char* output_name, bool calibrates) {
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

void declare_with_report(Verb verb, BuildOptions& options, const char* output_name) {
  declare_job(verb, options, output_name, true);
  verb.flag("--with-pictures", options.shows_images, true,
            "Show some calibration images in the report");
}

void declare_convert(Verb verb) {
  auto& options = verb.runs(convert_model);
  declare_with_report(verb, options, "DIR");
  verb.flag("--no-build", options.builds, false,
            "Stop at the bundle, even if the vendor's toolchain is installed");
}
void declare_report(Verb verb) { declare_with_report(verb, verb.runs(report_model), "FILE.html"); }
void declare_optimize(Verb verb) { declare_job(verb, verb.runs(optimize_model), "FILE.ewa", true); }
void declare_compile(Verb verb) {
  auto& options = verb.runs(compile_model);
  declare_job(verb, options, "FILE.ewm", false);
  verb.flag("--no-winograd", options.model.winograd, false,
            "Keep the plain sums of a float model's 3x3 layers, which are slower");
}

void declare_inspect(Verb verb) {
  thread_local int unused_threads = 1;
  auto& options = verb.runs(inspect_model);
  verb.model(options);
  verb.target(options.device);
  verb.threads(unused_threads, "it needs only one");
}

void declare_parse(Verb verb) {
  auto& options = verb.runs(parse_model);
  declare_job(verb, options, "FILE.ewa", false);
  verb.flag("--compare", options.compare, true, "Compare the parsed graph with the source model");
  verb.list("--input", Takes::samples, "[NAME=]PATH", options.compare_samples,
            "A sample to compare on, instead of noise");
}

void declare_check(Verb verb) {
  auto& options = verb.runs(check_model);
  verb.model(options.build.model, false);
  verb.targets(options.targets);
  verb.placement(options.build.model.device.fit);
  verb.calibration(options.build, "to measure the ranges that would share a scale");
  verb.configs(options.build);
  verb.flag("--nodes", options.list_nodes, true, "List every node, with its device");
  verb.threads(options.build.threads);
}

void declare_export(Verb verb) {
  auto& options = verb.runs(export_model);
  declare_job(verb, options.build, "DIR|FILE", true);
  verb.choice("--format", "FORMAT", options.format, "One file instead of a bundle");
  verb.choice("--stage", "STAGE", options.stage, "What that file holds");
  verb.integer("--opset", options.opset, 11, 21, "The ONNX opset (17, or what the operators need)");
}

void declare_build(Verb verb) {
  auto& options = verb.runs(build_bundle);
  verb.text("bundle", "BUNDLE", options.bundle.file, "The folder that `convert` or `export` wrote")
      ->required();
  verb.text("--route", "NAME", options.build.route,
            cat("Build only this way: ", our_route, ", or a calibration of the vendor's"));
  verb.list("--compiler-flag", Takes::texts, "FLAG", options.build.arguments,
            "A word for the bundle's compile.py, as in --compiler-flag=--quick");
  verb.plugins(options.bundle);
  verb.threads(options.build.threads);
}

void declare_toolchain(Verb toolchain) {
  toolchain.sub_verb("list", "Say which toolchains are installed, and where", "")
      .runs(list_toolchains);
  Verb install = toolchain.sub_verb("install", "Download and install one, in its own environment",
                                    "hailo8 --from compiler.whl");
  auto& options = install.runs(install_toolchain);
  install.declare(
      install.text("name", "NAME", options.name, "A toolchain, or a target")->required(),
      Takes::text, toolchain_names(), target_names());
  install.list("--from", Takes::paths, "FILE", options.files,
               "Its wheel, if that needs a login; may be repeated");
}

void declare_run(Verb verb) {
  auto& options = verb.runs(run_model);
  verb.model(options.model);
  verb.target(options.model.device);
  verb.samples(options.samples, ", or one video file, camera, stream's URL or -");
  verb.trust(options.trust);
  verb.text("-o,--output", "DIR", options.output,
            "Write output_<i>.npy and an annotated image or video here");
  verb.json_lines();
  verb.flag("--track", options.tracks, true, "Follow objects from frame to frame, and number them");
  verb.list("--classes", Takes::classes, "A[,B...]", options.classes,
            "Keep only these, by name or number");
  verb.text("--then", "FILE", options.then, "A second model, to run on the crop of each detection");
  verb.text("--dump-layers", "DIR", options.dump_layers, "Write every named tensor here");
  verb.stage(options.stage);
  verb.device(options.device);
  verb.decoding(options.decode);
  verb.threads(options.threads);
}

void declare_eval(Verb verb) {
  auto& options = verb.runs(evaluate_model);
  verb.model(options.model);
  verb.target(options.model.device);
  verb.labelled_images(options.data, options.label_offset);
  verb.trust(options.trust);
  verb.flag("--compare", options.compare, true, "Show the float model beside the quantized one");
  verb.stage(options.stage);
  verb.device(options.device);
  verb.decoding(options.decode, all_tasks().front()->scoring({}));
  verb.threads(options.threads);
}

void declare_analyze(Verb verb) {
  auto& options = verb.runs(analyze_model);
  BuildOptions& build = options.build;
  verb.model(build.model, false);
  verb.target(build.model.device);
  verb.calibration(build, "to measure on, and to quantize a float model with");
  verb.configs(build);
  verb.quantization(build.quantize);
  verb.integer("--samples", options.samples, 1, INT32_MAX,
               cat("How many of them to measure on (", options.samples, ")"));
  verb.integer("--top", options.top, 1, INT32_MAX,
               cat("How many layers to print; --json has all (", options.top, ")"));
  verb.threads(build.threads);
}

void declare_bench(Verb verb) {
  auto& options = verb.runs(bench_model);
  verb.model(options.model);
  verb.target(options.model.device);
  verb.samples(options.samples);
  verb.integer("--runs", options.runs, 1, INT32_MAX, cat("Timed runs (", options.runs, ")"));
  verb.integer("--batch", options.batch, 1, 65'536,
               "Samples per run, in parallel on the threads (1)");
  verb.flag("--profile", options.profile, true, "Also time each layer");
  verb.device(options.device);
  verb.threads(options.threads, "1");
}

void declare_storage(Verb& verb, DumpFlags& flags) {
  verb.list("--quantization", Takes::pairs, "[NAME=]SCALE[,ZERO]", flags.scales,
            "Scale and zero point of integer dumps; a .npy file gives per-channel scales");
  verb.choice("--dtype", "TYPE", flags.type,
              "The type of raw dumps, if their size does not show it");
  verb.choice("--layout", "LAYOUT", flags.layout, "The layout of dumps, if it cannot be inferred");
}

void declare_preprocess(Verb verb) {
  auto& options = verb.runs(preprocess_images);
  verb.model(options.model, false);
  verb.samples(options.paths);
  verb.list("--images", Takes::paths, "DIR", options.paths, "A folder of images");
  verb.list("--transform", Takes::texts, "CALL[,...]", options.transformers,
            "Transformers to apply instead of a model's preprocessing, as in "
            "`Resize((224,224)),HWC2CHW`");
  verb.text("--chain", "FILE", options.chain, "A YAML or JSON file that lists transformers");
  verb.choice("--read-mode", "LIBRARY", options.reading, "How a chain's images are read");
  verb.choice("--format", "FORMAT", options.format, "The output format (npy)");
  verb.text("-o,--output", "DIR", options.output, "Where to write")->required();
  verb.threads(options.threads);
}

void declare_verify(Verb verb) {
  auto& options = verb.runs(verify_model);
  verb.model(options.model);
  verb.target(options.model.device);
  verb.samples(options.samples);
  verb.list("--images", Takes::paths, "DIR", options.samples, "A folder of images");
  verb.device(options.device);
  verb.integer("--samples", options.most_samples, 1, INT32_MAX,
               cat("How many of them to run (", options.most_samples, ")"));
  verb.list("--reference", Takes::dumps, "[NAME=]PATH", options.reference,
            "Your framework's outputs, and any intermediate tensors: .npy, .npz or a folder");
  verb.list("--device-outputs", Takes::dumps, "[NAME=]PATH", options.device_outputs,
            "The same tensors, dumped from a board; raw files too");
  declare_storage(verb, options.storage);
  verb.text("--compiled", "FILE.ewm", options.compiled,
            "Check this file instead of compiling anew");
  verb.text("--against", "FILE.har", options.against,
            "Say what a vendor's parser has changed in this file");
  verb.list("--tolerance", Takes::pairs, "STAGE=DB", options.tolerances,
            "The minimum SQNR for a stage's comparison");
  verb.threads(options.threads);
}

void declare_decode(Verb verb) {
  auto& options = verb.runs(decode_dumps);
  verb.model(options.model);
  verb.list("dumps", Takes::dumps, "[NAME=]PATH", options.dumps,
            "The board's outputs: .npy, .npz, raw files or a folder")
      ->required();
  declare_storage(verb, options.storage);
  verb.text("--picture", "FILE", options.image, "The image that the board ran on");
  verb.size("--picture-size", options.image_size, "That image's size, instead of --picture");
  verb.text("-o,--output", "DIR", options.output, "Write the annotated image here");
  verb.decoding(options.decode);
}

void declare_doctor(Verb verb) {
  auto& options = verb.runs(diagnose_model);
  verb.model(options.model);
  verb.target(options.model.device);
  verb.labelled_images(options.data, options.label_offset);
  verb.list("--reference", Takes::dumps, "[NAME=]PATH", options.reference,
            "Without labels, your framework's outputs for the image");
  verb.text("--device-input", "FILE", options.device_input,
            "The board's input tensor for one of the images");
  verb.choice("--dtype", "TYPE", options.device_input_type, "The type of that file, if it is raw");
  verb.text("--detections", "FILE.json", options.detections,
            "Your own decoder's detections, as `run --json` or COCO results");
  verb.text("--decoder-settings", "FILE", options.decoder_settings,
            "Your decoder's classes, anchors and strides, or Hailo's NMS config");
  verb.threads(options.threads);
}

void declare_bug_report(Verb verb) {
  auto& options = verb.runs(write_bug_report);
  options.program = verb.program();
  verb.list("command", Takes::texts, "WORD", options.command,
            "After `--`, the command that goes wrong");
  verb.text("-o,--output", "FILE.zip", options.output,
            cat("Where to write (", options.output, ")"));
  verb.flag("--with-weights", options.weights, true, "Include the model itself");
  verb.flag("--with-pictures", options.images, true, "Include some images, and other data");
}

void declare_zoo(Verb zoo) {
  const auto options = std::make_shared<ZooOptions>();
  const auto declare_root = [&](Verb& verb) {
    verb.text("--zoo", "CFG_ROOT", options->root,
              "The zoo's folder that holds networks/ and base/");
  };
  const auto zoo_verb = [&](Verb verb, auto action) {
    declare_root(verb);
    verb.runs(action, options);
    return verb;
  };
  declare_root(zoo);
  zoo_verb(zoo.sub_verb("list", "List the networks' names", "--zoo cfg"), list_zoo);

  constexpr auto name_help = "A network's name, or a YAML file of your own";
  Verb info = zoo_verb(
      zoo.sub_verb("info", "Show a network's task, cut and preprocessing", "yolov8n --zoo cfg"),
      describe_network);
  info.text("name", "NAME", options->network, name_help)->required();

  Verb cfg = zoo_verb(zoo.sub_verb("cfg", "Print a network's config with all that it inherits",
                                   "yolov8n --zoo cfg -o yolov8n.yaml"),
                      resolve_network);
  cfg.text("name", "NAME", options->network, name_help)->required();
  cfg.text("-o,--output", "FILE", options->output, "Write the YAML here instead");

  Verb query =
      zoo_verb(zoo.sub_verb("query", "Search all configs with JMESPath",
                            "'networks[?network.network_name==`yolov11n`].parser.nodes' --zoo cfg"),
               query_zoo);
  query.text("expression", "EXPR", options->query, "Its root is {\"networks\": [configs]}")
      ->required();
  query.text("--cache", "FILE", options->cache,
             "Keep the resolved configs here; once it exists, --zoo may be left out");
}

void declare_targets(Verb verb) {
  auto& options = verb.runs(list_targets);
  const auto read = [&options](const auto& name) { options.target = target_named(name); };
  verb.declare(verb.option("target", Takes::text, "TARGET", "The NPU whose limits to list", read),
               Takes::text, target_names());
}

void declare_explain(Verb verb) {
  verb.text("code", "CODE", verb.runs(explain_code).code, "What a message shows in brackets");
}

}  // namespace

void declare_verbs(Grammar& grammar) {
  declare_convert({grammar, "convert", "Cut, quantize (PTQ) and compile a model in one go",
                   "yolov8n.onnx --calib images/ -o out"});
  declare_inspect(
      {grammar, "inspect", "Show inputs, outputs, operators, cost and the cut", "yolov8n.onnx"});
  declare_parse({grammar, "parse", "Read and cut a model, and save it as a float archive",
                 "yolov8n.onnx -o float.ewa"});
  declare_check({grammar, "check", "Say what each NPU will refuse, and where each node runs",
                 "yolov8n.onnx --target hailo8,rdk-x5"});
  declare_report({grammar, "report", "Write an HTML page with the verdict, the graph and the cut",
                  "yolov8n.onnx --target hailo8 -o report.html"});
  declare_optimize({grammar, "optimize", "Run post-training quantization (PTQ) on an archive",
                    "float.ewa --calib images/ -o int8.ewa"});
  declare_compile({grammar, "compile", "Make a model for the CPU runtime from an archive",
                   "int8.ewa -o model.ewm"});
  declare_export({grammar, "export",
                  "Write a bundle for a vendor's compiler, or an ONNX or TFLite file",
                  "yolov8n.onnx --target hailo8 --calib images/ -o bundle"});
  declare_build({grammar, "build", "Run the vendor's compiler on a bundle, and measure the result",
                 "out/bundle"});
  declare_toolchain(
      {grammar, "toolchain", "List or install the vendors' compilers", "install rk3588"});
  declare_run({grammar, "run", "Run a model on images, arrays or a video",
               "out/model.ewm street.jpg -o result"});
  declare_eval({grammar, "eval", "Measure the task's metric, such as top-1, mAP or mIoU",
                "out/model.ewm --images val/ --labels instances_val.json"});
  declare_analyze({grammar, "analyze",
                   "Find the layers with the most quantization error, and a fix",
                   "out/model.ewa --calib images/"});
  declare_bench(
      {grammar, "bench", "Measure latency and throughput", "out/model.ewm --threads 2 --profile"});
  declare_preprocess({grammar, "preprocess", "Write a model's inputs for a folder of images",
                      "out/model.ewa images/ -o inputs"});
  declare_verify({grammar, "verify",
                  "Compare each stage with the one before, and name the layer that differs",
                  "out/model.ewa images/"});
  declare_decode({grammar, "decode", "Turn the raw outputs of a vendor's runtime into results",
                  "bundle/manifest.json dumps/ --picture street.jpg -o result"});
  declare_doctor({grammar, "doctor", "Find out why a model finds nothing",
                  "yolov8n.onnx --images val/ --labels instances_val.json"});
  declare_bug_report({grammar, "bug-report", "Run a command, and pack what a bug report needs",
                      "-o bug.zip -- convert yolov8n.onnx --calib images/ -o out"});
  declare_zoo({grammar, "zoo", "Look networks up in the configs of a Hailo Model Zoo",
               "info yolov8n --zoo hailo_model_zoo/cfg"});
  declare_targets({grammar, "targets", "List the NPUs, or the limits of one", "rdk-x5"});
  declare_explain({grammar, "explain", "Explain a diagnostic, or list them all", "free-axes"});
}

}  // namespace edgewise::cli
