#include "pipeline/job.h"

#include "data/folder.h"
#include "data/sample_checks.h"
#include "pipeline/run_guard.h"
#include "quantize/kept_scales.h"
#include "targets/shared_scales.h"

namespace edgewise {
namespace {

using Configs = std::vector<std::unique_ptr<UserConfig>>;

Configs open_configs(const BuildOptions& options, Reporter& reporter) {
  Configs configs;
  for (const auto& [flag, path] : options.configs) {
    for (const Vendor& vendor : all_vendors()) {
      if (!vendor.config || vendor.config->flag != flag) continue;
      configs.emplace_back(vendor.config->open(path, reporter))->vendor = &vendor;
    }
  }
  return configs;
}

BuildOptions completed(BuildOptions options, const Configs& configs, Reporter& reporter) {
  options.quantize.check(options.writes_report);
  ModelOptions& model = options.model;
  model.may_run_code = !model.file.empty();  // Before a config can name one.
  const auto try_parsing = [&](const ParseFlags& flags) -> std::optional<Description> {
    ModelOptions trial = model;
    trial.device = {};
    trial.parse = flags;
    try {
      Reporter unheard;
      return ModelFile(trial, unheard, Stage::parsed).description();
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  for (const auto& config : configs) {
    config->complete(
        {model.file, options.output, model.device.target, model.device.fit, model.parse,
         options.calibration, model.preprocessing, all_chips(), try_parsing},
        reporter);
  }
  if (options.model.file.empty()) {
    throw Error("usage"_code, "no model is given", "name its file, or give a --config that does");
  }
  options.model.device.calibrates = options.has_samples();
  options.model.purpose = Purpose::building;
  return options;
}

}  // namespace

Job::Job(BuildOptions given, Stage last_needed, Reporter& reporter)
    : configs(open_configs(given, reporter)),
      options(completed(std::move(given), configs, reporter)),
      file(options.model, reporter, last_needed, [&](Description& description) {
        for (const auto& config : configs) config->describe(description, reporter);
      }) {
  options.model.device = file.device();
  file.choices().had_config |= !configs.empty();
}

void Job::find_samples(Reporter& reporter) {
  const Model parsed = file.at(Stage::parsed);
  std::vector<RawFormat> conventions;
  for (const Port& port : parsed.description.inputs) {
    if (!configs.empty()) conventions.push_back(configs[0]->convention(port, conventions.size()));
  }
  if (!options.calibration.empty()) {
    samples.emplace(parsed, options.calibration, reporter, Items::grouped, conventions,
                    options.trust);
  }
  for (const auto& config : configs) {
    if (!samples) samples = config->samples(parsed, reporter);
  }
}

void Job::read_samples(Reporter& reporter) {
  if (!samples) return;
  const Trust trust = options.trust;
  check_samples(*samples, file.description(), trust, options.threads, reporter);
  Model parsed = file.at(Stage::parsed);
  if (parsed.description.has_state()) {
    samples->carry_state(Runner(parsed, Stage::parsed), options.threads);
  }
  if (has_own_scales(parsed.graph)) return;
  check_batch_norm(file, *samples, trust, options.threads, reporter);
  if (parsed.description.decoders.empty() || has_undefined(parsed.graph)) return;
  check_findings(Runner(std::move(parsed), Stage::parsed), *samples, Use::calibration, trust,
                 options.threads, reporter);
}

StageRun Job::run_briefly(Stage stage) const {
  const SampleSet few = samples.value().spread(4);
  std::vector<Sample> loaded;
  while (loaded.size() < few.size()) loaded.push_back(few.load(loaded.size()));
  return {file.at(stage), stage, false, loaded, options.threads, Until::heads};
}

const Path& Job::output() const {
  if (options.output.empty()) {
    throw Error("usage"_code, "--output is required", "say where to write, with -o");
  }
  return options.output;
}

void Job::warn_of_a_conversion_there(Reporter& reporter) const {
  std::error_code ignored;
  const Path own = (absolute(output(), ignored) / "").lexically_normal().parent_path();
  constexpr std::array parts{"bundle", "model.ewa", "model.ewm"};
  const Path folder = contains(parts, own.filename()) ? own.parent_path() : own;
  if (!is_signed(folder / "report.html") ||
      is_same_file(options.model.file, folder / "model.ewa")) {
    return;
  }
  reporter.warn("file-kept"_code,
                cat("`", proximate(folder, ignored),
                    "` also holds an earlier conversion, which stays as it is"),
                "`convert` replaces all of it; otherwise choose another folder");
}

std::vector<Path> Job::paths() const {
  std::vector<Path> all = file.paths();
  if (options.quantize.labels) all.push_back(*options.quantize.labels);
  const auto add_all = [&](const Path& path) {
    for (Path& file : is_folder(path) ? files_below(path) : std::vector{path}) {
      all.push_back(std::move(file));
    }
  };
  if (options.quantize.images) add_all(*options.quantize.images);
  for (const std::string& sample : options.compare_samples) {
    add_all(sample);
    add_all(sample.substr(sample.find('=') + 1));
  }
  for (const auto& config : configs) {
    for (Path& path : config->paths()) all.push_back(std::move(path));
  }
  return samples ? samples->paths(all) : all;
}

std::optional<Verdict> Job::judge(Reporter& reporter) const {
  if (!file.fit()) return std::nullopt;
  Verdict verdict = file.fit()->verdict;
  find_shared_scales(file.at(Stage::parsed), samples ? &*samples : nullptr, {&verdict, 1});
  report_violations(verdict, reporter);
  return verdict;
}

void Job::name_unused(Reporter& reporter) const {
  for (const auto& config : configs) config->name_unused(reporter);
}

}  // namespace edgewise
