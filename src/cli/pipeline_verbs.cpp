#include "cli/pipeline_verbs.h"

#include <CLI/CLI.hpp>

namespace edgewise::cli {
namespace {

void declare_storage(Verb& verb, DumpFlags& flags) {
  verb.list("--quantization", "[NAME=]SCALE[,ZERO]", flags.scales,
            "What the integers of a dump stand for; SCALE may be a .npy file with one per channel");
  verb.choice("--dtype", "TYPE", flags.type, "Of raw dumps, where their size does not show it");
  verb.choice("--layout", "LAYOUT", flags.layout, "Of dumps, where their content does not show it");
}

void declare_flags(Verb& verb, PreprocessOptions& options) {
  verb.model(options.model, false);
  verb.samples(options.paths);
  verb.list("--images", "DIR", options.paths, "A folder of pictures");
  verb.list("--transform", "CALL[,...]", options.transformers,
            "Transformers to apply instead of a model's recipe, as in `Resize((224,224)),HWC2CHW`");
  verb.text("--chain", "FILE", options.chain, "A YAML or JSON file that lists transformers");
  verb.choice("--read-mode", "LIBRARY", options.reading, "How a chain's pictures are read");
  verb.choice("--format", "FORMAT", options.format, "Of the files (npy)");
  verb.text("-o,--output", "DIR", options.output, "Where to write")->required();
  verb.threads(options.threads);
}

void declare_flags(Verb& verb, DecodeDumpsOptions& options) {
  verb.model(options.model);
  verb.list("dumps", "[NAME=]PATH", options.dumps, "Its outputs: .npy, .npz, raw files or a folder")
      ->required();
  declare_storage(verb, options.storage);
  verb.text("--picture", "FILE", options.picture, "The picture that the board has seen");
  verb.size("--picture-size", options.picture_size, "Its size alone");
  verb.text("-o,--output", "DIR", options.output, "Write the annotated picture here");
  verb.decoding(options.decode);
}

void declare_flags(Verb& verb, VerifyOptions& options) {
  verb.model(options.model);
  verb.target(options.model.device);
  verb.samples(options.samples);
  verb.list("--images", "DIR", options.samples, "A folder of pictures");
  verb.integer("--samples", options.most_samples, 1, INT32_MAX,
               cat("How many of them to run (", options.most_samples, ")"));
  verb.list("--reference", "[NAME=]PATH", options.reference,
            "Your framework's outputs, and any inner tensors: .npy, .npz or a folder");
  verb.list("--device-outputs", "[NAME=]PATH", options.device_outputs,
            "The same as dumped from a board; raw files too");
  declare_storage(verb, options.storage);
  verb.text("--compiled", "FILE.ewm", options.compiled,
            "Check this file instead of compiling anew");
  verb.list("--tolerance", "RUNG=DB", options.tolerances, "The least signal to noise for a rung");
  verb.threads(options.threads);
}

void declare_flags(Verb& verb, DoctorOptions& options) {
  verb.model(options.model);
  verb.target(options.model.device);
  verb.labelled_pictures(options.data, options.label_offset);
  verb.list("--reference", "[NAME=]PATH", options.reference,
            "Without labels, your framework's outputs for the picture");
  verb.text("--device-input", "FILE", options.device_input,
            "The input that the board has made of one of the pictures");
  verb.choice("--dtype", "TYPE", options.device_input_type, "Of that file, if it is raw");
  verb.text("--detections", "FILE.json", options.detections,
            "What your own decoder finds in them, as `run --json` or COCO's results");
  verb.text("--decoder-settings", "FILE", options.decoder_settings,
            "Your decoder's classes, anchors and strides, or Hailo's NMS config");
  verb.threads(options.threads);
}

void declare_flags(Verb& verb, BugReportOptions& options) {
  verb.list("command", "WORD", options.command, "After `--`, the command that goes wrong");
  verb.text("-o,--output", "FILE.zip", options.output,
            cat("Where to write (", options.output, ")"));
  verb.flag("--with-weights", options.weights, true, "Put the model itself in");
  verb.flag("--with-pictures", options.pictures, true, "Put in some pictures, and other data");
}

}  // namespace

void PipelineVerbs::declare(Grammar& grammar, std::optional<Command>& command) {
  const auto add = [&](auto& options, const char* name, const char* summary, const char* example) {
    Verb verb(grammar, name, summary, example);
    declare_flags(verb, options);
    verb.gives(options, command);
  };
  add(preprocess_, "preprocess", "Write a model's inputs for a folder of pictures",
      "out/model.ewa pictures/ -o inputs");
  add(verify_, "verify", "Compare each stage with the one before, and name the layer that differs",
      "out/model.ewa pictures/");
  add(decode_, "decode", "Turn the raw outputs of a vendor's runtime into results",
      "bundle/manifest.json dumps/ --picture street.jpg -o result");
  add(doctor_, "doctor", "Find out why a model finds nothing",
      "yolov8n.onnx --images val/ --labels instances_val.json");
  add(bug_report_, "bug-report", "Run a command, and pack what a bug report needs",
      "-o bug.zip -- convert yolov8n.onnx --calib pictures/ -o out");
}

}  // namespace edgewise::cli
