#include "commands/eval.h"

namespace edgewise {

EvalResult evaluate_model(const EvalOptions& options, Reporter& reporter) {
  ModelFile file(options.compare ? options.model : to_run(options.model, options.stage), reporter,
                 options.stage.value_or(Stage::compiled));
  const Stage stage = options.stage.value_or(file.default_stage());
  if (!options.compare) return evaluate(Runner(file.release(stage), stage), options, reporter);
  if (file.kind() != FileKind::archive || file.last_stage() < Stage::quantized ||
      options.stage.value_or(Stage::compiled) < Stage::quantized) {
    throw Error("stage-missing"_code,
                "--compare needs the float model and the quantized one, as an archive holds them",
                "give the model.ewa that `convert` or `optimize` wrote, and no earlier --stage");
  }
  return evaluate(Runner(file, stage), Runner(file, Stage::parsed), options, reporter);
}

}  // namespace edgewise
