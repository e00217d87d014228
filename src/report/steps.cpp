#include "report/steps.h"

#include "quantize/kept_scales.h"
#include "report/privacy.h"

namespace edgewise {
namespace {

using Words = std::vector<std::string>;

/// So that no program takes it for a flag.
std::string as_argument(const Path& given) {
  const Path path = public_path(given);
  return path.string().starts_with('-') ? cat("./", path) : path.string();
}

/// Whether a value of --calib would tell where the samples are, or what one is called.
bool is_private(const std::string& word) {
  const Path path = word.substr(word.find('=') + 1);
  return path.is_absolute() || word.starts_with('/') || names_a_sample(path);
}

Words operator+(Words words, const Words& more) {
  append(words, more);
  return words;
}

bool is_scratch(const BuildOptions& options, std::string_view path) {
  return !options.scratch.empty() && path.find(options.scratch.string()) != std::string_view::npos;
}

std::string shown_value(const BuildOptions& options, const GivenFlag& flag) {
  const std::string& value = flag.value.value();
  if (is_scratch(options, value)) return "FILE";
  if (flag.name == "--images" && is_private(value)) return "DIR";
  return flag.takes_a_path ? as_argument(value) : value;
}

/// The user's flags whose names pass `wanted`. Capitals stand for what cannot be repeated.
Words flags_of(const BuildOptions& options, FunctionRef<bool(std::string_view)> wanted) {
  constexpr size_t most_samples = 8;
  const Words& samples = options.calibration;
  const bool hides_samples =
      samples.size() > most_samples || std::ranges::any_of(samples, is_private);
  Words words;
  for (const GivenFlag& given : options.given_flags) {
    const auto& [flag, value, takes_a_path] = given;
    if (!wanted(flag) || (flag == "--calib" && hides_samples)) continue;
    if (value && value->starts_with('-')) {
      words.push_back(cat(flag, "=", *value));
    } else {
      words.push_back(flag);
      if (value) words.push_back(shown_value(options, given));
    }
  }
  return wanted("--calib") && hides_samples ? words + Words{"--calib", "SAMPLES"} : words;
}

Words all_flags(const BuildOptions& options) {
  return flags_of(options, [](std::string_view) { return true; });
}

bool is_for_the_cut(std::string_view flag) {
  return flag.ends_with("-node-names") || flag == "--no-cut";
}

/// What calibration needs and the user has not given yet.
Words calibration_blanks(const Job& job) {
  if (job.samples || has_own_scales(job.file.placed().graph)) return {};
  const std::vector<Port>& inputs = job.file.description().inputs;
  Words words;
  for (const Port& port : inputs) {
    const std::string name = inputs.size() > 1 ? port.name + "=" : "";
    words = words + Words{"--calib", name + (port.layout ? "IMAGES" : "ARRAYS")};
  }
  const bool lacks_a_preprocessing = std::ranges::any_of(
      inputs, [](const Port& port) { return port.layout && !port.preprocessing; });
  return lacks_a_preprocessing ? words + Words{"--color", "ORDER", "--mean", "MEAN", "--std", "STD"}
                               : words;
}

std::string sample_to_run(const Job& job) {
  const std::vector<Port>& inputs = job.file.description().inputs;
  if (inputs.size() > 1) return "NAME=PATH...";
  if (inputs[0].items > 1) return "IMAGES";
  if (job.samples && job.options.shows_images && job.samples->path(0).is_relative()) {
    return as_argument(job.samples->path(0));
  }
  return inputs[0].layout ? "IMAGE" : "ARRAY";
}

void add_steps_for_files(const Job& job, const Page& page, const Path& folder,
                         std::vector<NextStep>& steps) {
  const std::string archive = as_argument(folder / "model.ewa");
  if (job.samples && (page.accuracy.tone == Tone::doubtful || page.accuracy.tone == Tone::bad)) {
    steps.push_back(
        {"Find the layers that lose the most, and the flags that fix them.",
         Words{"edgewise", "analyze", archive} + flags_of(job.options, [](std::string_view flag) {
           return flag == "--calib" || flag == "--plugin";
         })});
  }
  const Words plugins = flags_of(job.options, [](auto flag) { return flag == "--plugin"; });
  const std::string bundle = as_argument(folder / "bundle");
  if (job.target().chip != nullptr && !page.is_built) {
    steps.push_back({"Build and measure the bundle, where the vendor's toolchain is installed.",
                     Words{"edgewise", "build", bundle} + plugins});
  } else {
    steps.push_back(
        {"Try the compiled model.",
         Words{"edgewise", "run", page.is_built ? bundle : as_argument(folder / "model.ewm"),
               sample_to_run(job)} +
             plugins + Words{"-o", "result"}});
  }
  if (!job.file.description().decoders.empty() && !job.options.quantize.images) {
    steps.push_back(
        {"Measure the loss on labelled images.",
         Words{"edgewise", "eval",
               page.is_built && job.target().chip->toolchain->has_simulator ? bundle : archive,
               "--images", "DIR", "--labels", "PATH", "--compare"} +
             plugins});
  }
}

}  // namespace

CommandParts command_parts(const BuildOptions& options, const SourceFiles& source,
                           bool is_archive) {
  const Target target = options.model.device.target.value_or(Target{});
  CommandParts parts;
  parts.file = parts.model = as_argument(options.model.file);
  parts.format = source.format->name;
  parts.unpacks = is_archive && source.external.empty();
  if (is_archive) {
    parts.model = parts.unpacks
                      ? as_argument(cat(options.model.file.stem(), "-source.", parts.format))
                      : cat("SOURCE.", parts.format);
  }
  parts.states_shapes = is_archive || !options.model.parse.tensor_shapes.empty();
  parts.arch = target.arch;
  if (target.chip != nullptr) parts.vendor = target.chip->vendor->name;

  const bool has_samples = options.has_samples();
  const bool converts =
      has_samples || !options.configs.empty() || options.quantize != QuantizeFlags{};
  const bool exports = !converts && target.chip != nullptr;
  parts.edgewise = Words{"edgewise",
                         converts  ? "convert"
                         : exports ? "export"
                                   : "parse",
                         parts.file} +
                   flags_of(options, [](std::string_view flag) { return !is_for_the_cut(flag); }) +
                   (converts && !has_samples ? Words{"--calib", "SAMPLES"} : Words{}) +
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
    add_steps_for_files(job, page, public_path(*folder), steps);
    return steps;
  }
  if (!job.options.model.device.target) {
    steps.push_back({"See one NPU's verdict in the graph, with its name as the target.",
                     Words{"edgewise", "report", file} + all_flags(job.options) +
                         Words{"--target", cat(all_chips()[0].name)}});
  }
  steps.push_back({"Convert it.", Words{"edgewise", "convert", file} + all_flags(job.options) +
                                      calibration_blanks(job) + Words{"-o", "out"}});
  return steps;
}

std::vector<NextStep> steps_after_failure(const BuildOptions& options,
                                          std::span<const Diagnostic> errors) {
  Words again;
  if (errors[0].code == "free-axes"_code) {
    again = Words{"edgewise", "report", as_argument(options.model.file)} + all_flags(options) +
            Words{"--tensor-shapes", "NAME=[SIZES]"};
  }
  return {{errors[0].help, again},
          {"Read more about this error.", {"edgewise", "explain", errors[0].code}}};
}

}  // namespace edgewise
