#include "commands/verify.h"

#include "pipeline/stage_run.h"

namespace edgewise {
namespace {

std::vector<std::vector<Tensor>> samples_to_verify(const VerifyOptions& options,
                                                   const Runnable& model, Reporter& reporter) {
  std::vector<std::vector<Tensor>> samples;
  if (!options.samples.empty()) {
    const SampleSet set =
        SampleSet(model.runner().model(), options.samples, reporter).spread(options.most_samples);
    while (samples.size() < set.size()) samples.push_back(set.load(samples.size()).inputs);
    return samples;
  }
  samples = model.bundle()->held_out();
  if (samples.empty()) {
    throw Error("no-samples"_code, cat("`", options.model.file, "` holds out no samples"),
                "name some images or arrays");
  }
  if (std::ssize(samples) > options.most_samples) samples.resize(options.most_samples);
  return samples;
}

}  // namespace

Verification verify_bundle(const VerifyOptions& options, Reporter& reporter) {
  std::map<std::string, double> tolerances = read_tolerances(options.tolerances);
  const double tolerance_db = tolerances.try_emplace("device", tolerance::rounding).first->second;
  if (!options.reference.empty() || !options.device_outputs.empty() || options.compiled ||
      tolerances.size() > 1) {
    throw Error(
        "usage"_code, "a bundle has only the comparison `device`, which it runs itself",
        "give model.ewa for --reference, --device-outputs, --compiled and the other tolerances");
  }
  if (options.device == RunDevice::cpu) {
    throw Error("usage"_code, "a bundle is verified against the CPU, and not on it",
                "give --device simulator");
  }
  const Runnable model(options.model, {}, RunDevice::simulator, true, reporter);
  if (!model.bundle()->shows_tensors()) {
    throw Error("usage"_code,
                "the chip decodes the results itself, so there are no tensors to compare",
                "`eval --compare` holds its results against float");
  }
  const std::unique_ptr<Runner> in_float = model.bundle()->on_the_cpu();
  Session found(model.runner(), options.threads);
  Session expected(*in_float, options.threads);
  Agreement agreement;
  agreement.name = "device";
  agreement.against = "float";
  agreement.tolerance_db = tolerance_db;
  const bool whole = !model.bundle()->description().heads_suffice();
  for (const std::vector<Tensor>& inputs : samples_to_verify(options, model, reporter)) {
    found.run(inputs, whole);
    expected.run(inputs, whole);
    agreement.begin(agreement.samples);
    compare_results(results_of(found, whole), results_of(expected, whole), in_float->model(), true,
                    agreement);
  }
  return {{std::move(agreement)}, model.device()};
}

}  // namespace edgewise
