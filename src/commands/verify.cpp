#include "commands/verify.h"

#include "data/noise.h"
#include "diagnose/saved_tensors.h"
#include "pipeline/reference.h"
#include "quantize/kept_scales.h"

namespace edgewise {
namespace {

class Verifier {
 public:
  Verifier(const VerifyOptions& options, Reporter& reporter)
      : options_(options),
        reporter_(reporter),
        tolerances_(read_tolerances(options.tolerances)),
        file_(options.model, reporter) {
    const Model first = file_.at(file_.first_stage());
    own_scales_ = has_own_scales(first.graph);
    read_samples(first);
  }

  Verification verify_all() {
    const std::vector<Stage> all = stages();
    std::optional<StageRun> above;
    for (size_t i = 0; i < all.size(); ++i) {
      reporter_.progress("verifying", i, all.size());
      // The runtime is held against the emulator, which shares none of its kernels.
      StageRun run(model_at(all[i]), all[i], i + 2 == all.size(), samples_, options_.threads);
      if (i == 0 && reference_) add_saved(*reference_, run, "reference", tolerance::other_runtime);
      if (all[i] == Stage::source) add_own_runtime(run);
      if (above) add_stage(run, *above);
      above.emplace(std::move(run));
    }
    reporter_.progress("verifying", all.size(), all.size());
    if (device_) add_saved(*device_, above.value(), "device", tolerance::rounding);
    for (const auto& [name, decibels] : tolerances_) {
      if (std::ranges::count(result_.agreements, name, &Agreement::name) > 0) continue;
      throw Error("usage"_code, cat("--tolerance is given for `", name, "`, which is not compared"),
                  "leave it out, or give what that comparison needs");
    }
    return std::move(result_);
  }

  Verification verify_parser(const Path& parsed) {
    Agreement agreement = new_agreement("parser", "source", tolerance::other_runtime);
    result_.changes =
        compare_with_parsed(file_, options_.model.file, parsed, samples_, agreement, reporter_);
    if (!agreement.results.empty()) result_.agreements.push_back(std::move(agreement));
    return std::move(result_);
  }

 private:
  void read_samples(const Model& model) {
    const bool has_saved = !options_.reference.empty() || !options_.device_outputs.empty();
    if (const DumpFlags& storage = options_.storage;
        options_.device_outputs.empty() &&
        (!storage.scales.empty() || storage.type || storage.layout)) {
      throw Error("usage"_code, "--quantization, --dtype and --layout describe --device-outputs",
                  "give those, or leave them out");
    }
    if (options_.samples.empty() && has_saved) {
      throw Error("no-samples"_code, "outputs are given without the input that they are for",
                  "name the image or array too");
    }
    if (options_.samples.empty()) {
      if (!options_.against) {
        reporter_.warn("few-samples"_code, "no samples are given, so noise is used",
                       "give real ones: a quantized model is not calibrated for noise");
      }
      samples_.push_back(noise_for(model));
      return;
    }
    const SampleSet given(model, options_.samples, reporter_);
    const SampleSet set = has_saved ? given : given.spread(options_.most_samples);
    const std::vector<std::string> stems = set.stems();
    if (!options_.reference.empty()) reference_.emplace(options_.reference, stems, DumpFlags());
    if (!options_.device_outputs.empty()) {
      device_.emplace(options_.device_outputs, stems, options_.storage);
    }
    std::vector<size_t> chosen;
    for (size_t i = 0; i < set.size() && std::ssize(chosen) < options_.most_samples; ++i) {
      const auto has_it = [&](const auto& saved) { return !saved || saved->by_sample.contains(i); };
      if (has_it(reference_) && has_it(device_)) chosen.push_back(i);
    }
    if (chosen.empty()) {
      throw Error("no-samples"_code, "no sample has both a reference and device outputs",
                  "save both for the same images");
    }
    if (has_saved && chosen.size() == 1 && set.size() > 1) {
      reporter_.note("tensor-inferred"_code,
                     cat("assuming that the saved tensors are for `", set.path(chosen[0]), "`"),
                     "for several samples, give a folder with a folder or file named after each");
    }
    for (std::optional<SavedTensors>* saved : {&reference_, &device_}) {
      if (*saved) (*saved)->select(chosen);
    }
    for (const size_t index : chosen) samples_.push_back(set.load(index));
  }

  std::vector<Stage> stages() const {
    using enum Stage;
    if (file_.kind() == FileKind::compiled) {
      if (reference_ || device_) return {compiled};
      throw Error("stage-missing"_code,
                  cat("`", options_.model.file, "` has no earlier stage to be compared with"),
                  "give the archive, and this file with --compiled");
    }
    if (file_.last_stage() >= quantized || own_scales_) {
      return {source, parsed, optimized, quantized, compiled};
    }
    reporter_.note("check-skipped"_code,
                   "the model is not quantized, so that comparison is left out",
                   "give the model.ewa that `convert` or `optimize` wrote");
    return {source, parsed, optimized, compiled};
  }

  Model model_at(Stage stage) const {
    if (stage != Stage::compiled || !options_.compiled) return file_.at(stage);
    ModelOptions as_saved;
    as_saved.file = *options_.compiled;
    const ModelFile other(as_saved, reporter_);
    Model model = other.at(Stage::compiled);
    const Model own = file_.at(stage);
    const auto ends = [](const Graph& graph) {
      return std::pair(graph.types(graph.inputs), graph.types(graph.results()));
    };
    if (other.kind() != FileKind::compiled || ends(model.graph) != ends(own.graph)) {
      throw Error(
          "wrong-file-kind"_code,
          cat("`", *options_.compiled, "` was not compiled from `", options_.model.file, "`"),
          "give the .ewm that was made from this archive");
    }
    for (size_t i = 0; i < own.description.inputs.size(); ++i) {
      const Port& ours = own.description.inputs[i];
      const Port& theirs = model.description.inputs[i];
      if (ours.preprocessing == theirs.preprocessing && ours.camera == theirs.camera) continue;
      throw Error("recipe-replaced"_code,
                  cat("`", *options_.compiled, "` preprocesses `", ours.name,
                      "` differently from `", options_.model.file, "`"),
                  "`inspect` shows both; compile it again, or give its flags here");
    }
    return model;
  }

  Agreement new_agreement(std::string_view name, std::string_view against, double usual_db) const {
    const auto stated = tolerances_.find(std::string(name));
    Agreement agreement;
    agreement.name = name;
    agreement.against = against;
    agreement.tolerance_db = stated != tolerances_.end() ? stated->second : usual_db;
    return agreement;
  }

  /// In a model with its own scales, one rounding that falls the other way is a whole step.
  double in_float(double usual_db) const { return own_scales_ ? tolerance::rounding : usual_db; }

  void add_saved(const SavedTensors& saved, const StageRun& run, std::string_view name, double db) {
    const bool rounds = run.stage() == Stage::compiled;
    Agreement agreement =
        new_agreement(name, name_of(run.stage()), rounds ? tolerance::rounding : in_float(db));
    compare_saved(saved, run, samples_, agreement, reporter_);
    result_.agreements.push_back(std::move(agreement));
  }

  void add_own_runtime(const StageRun& run) try {
    const Description& description = file_.description();
    require(!run.results()[0].outputs.empty(), "the model's tail cannot be run");
    require(!description.selects_results() || !own_scales_,
            "a rounding may change which results the model selects");
    Agreement agreement =
        new_agreement("source", file_.source().format->runtime, in_float(tolerance::other_runtime));
    for (size_t index = 0; index < samples_.size(); ++index) {
      const std::vector<Tensor> outputs =
          run_reference(file_.source(), description, samples_[index].inputs);
      const std::vector<Tensor>& own = run.results()[index].outputs;
      agreement.begin(index);
      for (size_t i = 0; i < own.size(); ++i) {
        agreement.add_output(description.outputs[i].name, own[i], outputs[i], description);
      }
    }
    result_.agreements.push_back(std::move(agreement));
  } catch (const Invalid& cause) {
    reporter_.note("check-skipped"_code,
                   cat("the source is not compared with its own runtime: ", cause.what()),
                   "that needs onnxruntime or ai-edge-litert for python3, or for $EDGEWISE_PYTHON");
  }

  double usual_tolerance(const StageRun& run, const StageRun& above) const {
    if (run.stage() == Stage::quantized) return tolerance::rounding;
    return above.stage() == Stage::quantized ? tolerance::same_integers
                                             : in_float(tolerance::rewrite);
  }

  void add_stage(const StageRun& run, const StageRun& above) {
    Agreement agreement =
        new_agreement(name_of(run.stage()), name_of(above.stage()), usual_tolerance(run, above));
    // In an output, the large values of boxes would hide any damage to the scores.
    const bool heads_alone =
        run.stage() == Stage::quantized || file_.description().selects_results();
    compare_stages(run, above, heads_alone, agreement);
    if (!agreement.passes()) agreement.divergence = locate(run, above, agreement);
    result_.agreements.push_back(std::move(agreement));
  }

  std::optional<Divergence> locate(const StageRun& run, const StageRun& above,
                                   const Agreement& agreement) const {
    const Sample& sample = samples_[agreement.worst_sample];
    const Graph& graph = run.model().graph;
    const NamedTensors expected = above.layers(sample);
    return run.stage() == Stage::quantized
               ? first_faulty_layer(graph, sample.inputs, expected, tolerance::rounding)
               : first_divergence(graph, run.layers(sample), expected, agreement.tolerance_db);
  }

  const VerifyOptions& options_;
  Reporter& reporter_;
  std::map<std::string, double> tolerances_;
  ModelFile file_;
  bool own_scales_ = false;
  std::vector<Sample> samples_;
  std::optional<SavedTensors> reference_;
  std::optional<SavedTensors> device_;
  Verification result_;
};

}  // namespace

std::map<std::string, double> read_tolerances(std::span<const std::string> flags) {
  std::map<std::string, double> tolerances;
  for (const std::string& flag : flags) {
    const std::vector<std::string_view> parts = split(flag, '=');
    const std::optional<float> decibels = parse_float(parts.back());
    if (parts.size() != 2 || !decibels ||
        !(enum_named<Stage>(parts[0]) || parts[0] == "reference" || parts[0] == "device")) {
      throw Error("usage"_code, cat("--tolerance takes STAGE=DB, not `", flag, "`"),
                  cat("the comparisons are reference, ", join(names(Stage{})), " and device"));
    }
    tolerances[std::string(parts[0])] = *decibels;
  }
  return tolerances;
}

bool Verification::fits() const {
  return std::ranges::all_of(self_test, &SegmentTest::passed) &&
         (!changes || std::ranges::none_of(*changes, &ParserChange::is_fault)) &&
         std::ranges::all_of(agreements,
                             [](const Agreement& agreement) { return agreement.passes(); });
}

Verification verify_model(const VerifyOptions& options, Reporter& reporter) {
  check_device(options.model.file, options.device);
  if (options.against) {
    if (!options.reference.empty() || !options.device_outputs.empty() || options.compiled ||
        !options.tolerances.empty()) {
      throw Error(
          "usage"_code, "--against is a comparison of its own",
          "give --reference, --device-outputs, --compiled and --tolerance to another command");
    }
    return Verifier(options, reporter).verify_parser(*options.against);
  }
  if (bundle_at(options.model.file)) return verify_bundle(options, reporter);
  return Verifier(options, reporter).verify_all();
}

}  // namespace edgewise
