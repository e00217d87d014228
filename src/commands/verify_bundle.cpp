#include "commands/verify.h"

#include "pipeline/stage_run.h"

namespace edgewise {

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
                "give --device npu or simulator");
  }
  const bool has_chip = has_chip_for(read_manifest(options.model.file).value());
  const Runnable model(options.model, {},
                       options.device.value_or(has_chip ? RunDevice::npu : RunDevice::simulator),
                       true, reporter);
  Verification result{{}, model.device(), runtime_of(model.npus())};
  if (options.samples.empty()) {
    result.self_test = self_test(*model.bundle(), model.npus(), model.device().value());
    report(result.self_test, reporter);
    return result;
  }
  if (!model.bundle()->shows_tensors()) {
    throw Error("usage"_code,
                "the chip decodes the results itself, so there are no tensors to compare",
                "`eval --compare` holds its results against float");
  }
  const std::unique_ptr<Runner> in_float = model.bundle()->runner();
  Session found(model.runner(), options.threads);
  Session expected(*in_float, options.threads);
  Agreement agreement;
  agreement.name = "device";
  agreement.against = "float";
  agreement.tolerance_db = tolerance_db;
  const bool whole = !model.bundle()->description().heads_suffice();
  const SampleSet samples =
      SampleSet(model.runner().model(), options.samples, reporter).spread(options.most_samples);
  for (size_t index = 0; index < samples.size(); ++index) {
    const std::vector<Tensor> inputs = samples.load(index).inputs;
    found.run(inputs, whole);
    expected.run(inputs, whole);
    agreement.begin(agreement.samples);
    compare_results(results_of(found, whole), results_of(expected, whole), in_float->model(), true,
                    agreement);
  }
  result.agreements.push_back(std::move(agreement));
  return result;
}

}  // namespace edgewise
