#include "flow/report_steps.h"

namespace edgewise {
namespace {

using Words = std::vector<std::string>;

/// So that no program takes it for a flag.
std::string as_argument(const Path& path) {
  return path.string().starts_with('-') ? cat("./", path) : path.string();
}

Words operator+(Words words, const Words& more) {
  words.insert(words.end(), more.begin(), more.end());
  return words;
}

/// The user's flags whose names pass `wanted`.
Words flags_of(const BuildOptions& options, FunctionRef<bool(std::string_view)> wanted) {
  constexpr size_t most_samples = 8;
  Words words;
  for (const auto& [flag, value] : options.given_flags) {
    if (!wanted(flag) || (flag == "--calib" && options.calibration.size() > most_samples)) continue;
    if (value && value->starts_with('-')) {
      words.push_back(cat(flag, "=", *value));
    } else {
      words.push_back(flag);
      if (value) words.push_back(*value);
    }
  }
  if (wanted("--calib") && options.calibration.size() > most_samples) {
    return words + Words{"--calib", "SAMPLES"};
  }
  return words;
}

bool is_for_the_cut(std::string_view flag) {
  return flag.ends_with("-node-names") || flag == "--no-cut";
}

Words convert_command(const BuildOptions& options) {
  return Words{"edgewise", "convert", as_argument(options.model.file)} +
         flags_of(options, [](std::string_view) { return true; }) +
         (options.calibration.empty() && !options.config ? Words{"--calib", "PICTURES"} : Words{}) +
         Words{"-o", "out"};
}

void add_steps_for_files(const Job& job, const Page& page, const Path& folder,
                         std::vector<NextStep>& steps) {
  const std::string archive = as_argument(folder / "model.ewa");
  if (job.samples && (page.accuracy.tone == Tone::doubtful || page.accuracy.tone == Tone::bad)) {
    steps.push_back(
        {"Find the layers that lose the most, and the flags that cure them.",
         Words{"edgewise", "analyze", archive} + flags_of(job.options, [](std::string_view flag) {
           return flag == "--calib" || flag == "--plugin";
         })});
  }
  const Words plugins = flags_of(job.options, [](auto flag) { return flag == "--plugin"; });
  if (job.target().chip != nullptr) {
    steps.push_back({"Compile the bundle, where the vendor's compiler is installed.",
                     {"python3", as_argument(folder / "bundle" / "compile.py")}});
  } else {
    steps.push_back({"Try the compiled model.",
                     Words{"edgewise", "run", as_argument(folder / "model.ewm"),
                           job.samples ? as_argument(job.samples->path(0)) : "PICTURE"} +
                         plugins + Words{"-o", "result"}});
    if (job.file.description().inputs.size() > 1) steps.back().command[3] = "NAME=PATH...";
  }
  if (job.file.description().classes() > 0 && !job.options.quantize.images) {
    steps.push_back(
        {"Measure the loss on labelled pictures.",
         Words{"edgewise", "eval", archive, "--images", "DIR", "--labels", "PATH", "--compare"} +
             plugins});
  }
}

}  // namespace

CommandParts command_parts(const BuildOptions& options, std::string_view source, bool is_archive) {
  const Target target = options.model.device.target.value_or(Target{});
  CommandParts parts{
      as_argument(options.model.file), is_tflite(source) ? "tflite" : "onnx", {}, {}, {},
      std::string(target.arch)};
  if (is_archive) {
    parts.archive = parts.model;
    parts.model = as_argument(cat(options.model.file.stem(), "-source.", parts.format));
  }
  if (target.chip != nullptr) parts.vendor = target.chip->vendor;
  const bool converts = !options.calibration.empty() || options.config;
  const bool exports = !converts && target.chip != nullptr;
  parts.edgewise = Words{"edgewise",
                         converts  ? "convert"
                         : exports ? "export"
                                   : "parse",
                         parts.model} +
                   flags_of(options, [](std::string_view flag) { return !is_for_the_cut(flag); }) +
                   Words{"-o", converts || exports ? "cut" : "cut.ewa"};
  return parts;
}

std::vector<NextStep> next_steps(const Job& job, const Page& page,
                                 const std::optional<Path>& folder) {
  std::vector<NextStep> steps;
  const std::string file = as_argument(job.options.model.file);
  if (job.file.kind() == FileKind::compiled) {
    return {
        {"For accuracy, NPUs and the cut, report on the archive that it was compiled from.", {}}};
  }
  for (const std::vector<Diagnostic>* list : {&page.violations, &page.diagnostics}) {
    const auto gravest = std::find_if(list->begin(), list->end(), [](const Diagnostic& one) {
      return one.severity != Severity::note && !one.help.empty();
    });
    if (page.fit.tone == Tone::bad && steps.empty() && gravest != list->end()) {
      steps.push_back({gravest->help, {}});
    }
  }
  if (folder) {
    add_steps_for_files(job, page, *folder, steps);
    return steps;
  }
  if (!job.options.model.device.target) {
    steps.push_back({"See one NPU's verdict in the graph, with its name as the target.",
                     {"edgewise", "report", file, "--target", "hailo8"}});
  }
  steps.push_back({"Convert it.", convert_command(job.options)});
  return steps;
}

std::vector<NextStep> steps_after_failure(std::span<const Diagnostic> errors) {
  return {{errors[0].help, {}},
          {"Read more about this error.", {"edgewise", "explain", errors[0].code}}};
}

}  // namespace edgewise
