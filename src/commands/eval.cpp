#include "commands/eval.h"

namespace edgewise {
namespace {

EvalResult evaluate_as_it_runs(const EvalOptions& options, Reporter& reporter) {
  const Runnable model(options.model, options.stage, options.device, true, reporter);
  if (options.compare && model.device() == RunDevice::cpu) {
    throw Error("usage"_code,
                "for a bundle, --compare shows the chip beside float, and this one runs on the CPU",
                "give --device npu or simulator, or the model.ewa that `convert` wrote");
  }
  EvalResult result = options.compare
                          ? evaluate(model.runner(), *model.bundle()->runner(), options, reporter)
                          : evaluate(model.runner(), options, reporter);
  result.device = model.device();
  return result;
}

}  // namespace

EvalResult evaluate_model(const EvalOptions& options, Reporter& reporter) {
  if (!options.compare || bundle_at(options.model.file)) {
    return evaluate_as_it_runs(options, reporter);
  }
  check_device(options.model.file, options.device);
  ModelFile file(options.model, reporter, options.stage.value_or(Stage::compiled));
  const Stage stage = options.stage.value_or(file.default_stage());
  if (file.kind() != FileKind::archive || file.last_stage() < Stage::quantized ||
      options.stage.value_or(Stage::compiled) < Stage::quantized) {
    throw Error("stage-missing"_code,
                "--compare needs the float model and the quantized one, as an archive holds them",
                "give the model.ewa that `convert` or `optimize` wrote, and no earlier --stage");
  }
  return evaluate(Runner(file, stage), Runner(file, Stage::parsed), options, reporter);
}

}  // namespace edgewise
