#include "commands/eval.h"
#include "pipeline/sizes.h"

namespace edgewise {
namespace {

EvalResult beside_float(const EvalOptions& options, Reporter& reporter) {
  check_device(options.model.file, options.device);
  ModelFile file(options.model, reporter, options.stage.value_or(Stage::compiled));
  const Stage stage = options.stage.value_or(file.default_stage());
  if (file.kind() != FileKind::archive || file.last_stage() < Stage::quantized ||
      stage < Stage::quantized) {
    throw Error(
        "stage-missing"_code,
        cat(options.compare ? "--compare"
                            : "without --labels, `eval` gives the agreement with float, which",
            " needs the float model and the quantized one, as an archive holds them"),
        "give the model.ewa that `convert` or `optimize` wrote, and no earlier --stage");
  }
  const auto at = [&](Stage own) {
    return Runner(file.at(own), own, true, smaller_sizes_at(file, own));
  };
  return evaluate(at(stage), at(Stage::parsed), options, reporter);
}

}  // namespace

EvalResult evaluate_model(const EvalOptions& options, Reporter& reporter) {
  const bool is_bundle = bundle_at(options.model.file).has_value();
  if (options.compare && !is_bundle) return beside_float(options, reporter);
  const Runnable model(options.model, options.stage, options.device, true, reporter);
  const Description& description = model.runner().model().description;
  const bool needs_float = options.compare || lacks_labels(options, description);
  if (Reporter already_reported; needs_float && !is_bundle) {
    return beside_float(options, already_reported);
  }
  if (needs_float && model.device() == RunDevice::cpu) {
    throw Error("usage"_code,
                cat("for a bundle, ", options.compare ? "--compare" : "`eval` without --labels",
                    " shows the chip beside float, and this one runs on the CPU"),
                "give --device npu or simulator, or the model.ewa that `convert` wrote");
  }
  EvalResult result = needs_float
                          ? evaluate(model.runner(), *model.bundle()->runner(), options, reporter)
                          : evaluate(model.runner(), options, reporter);
  result.device = model.device();
  return result;
}

}  // namespace edgewise
