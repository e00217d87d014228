#include "pipeline/compare.h"

#include "data/noise.h"
#include "pipeline/reference.h"
#include "pipeline/stage_run.h"
#include "quantize/kept_scales.h"

namespace edgewise {
namespace {

/// Whether there are none but those that rows with nearly equal scores may explain.
bool check_differences(std::span<const OutputError> errors, const Model& model,
                       Reporter& reporter) {
  // One rounding that falls the other way is a whole step in a quantized model.
  const double least_db =
      has_own_scales(model.graph) ? tolerance::rounding : tolerance::other_runtime;
  const bool selects = model.description.selects_results();
  bool agrees = true;
  for (const OutputError& error : errors) {
    // A sigmoid near zero has no signal to speak of.
    if (error.snr_db >= least_db || error.max_error.value_or(1) < 1e-6) continue;
    reporter.warn(
        "rewrite-mismatch"_code,
        cat("the output `", error.output, "` ",
            error.snr_db ? cat("has an SQNR of only ", fixed_text(*error.snr_db, 1), " dB")
                         : "differs in shape",
            " against the run by ", error.reference),
        selects ? "rows with nearly equal scores may have swapped; give a real sample with --input"
                : "please report it as a bug, with the model");
    agrees = selects;
  }
  return agrees;
}

}  // namespace

SourceComparison compare_with_source(const ModelFile& file, std::span<const std::string> samples,
                                     int threads, Reporter& reporter) {
  const Model model = file.at(Stage::parsed);
  const Description& description = model.description;
  const Sample sample =
      samples.empty() ? noise_for(model) : SampleSet(model, samples, reporter).load(0);
  refuse_opaque(model, true);
  const auto outputs_at = [&](Stage stage) {
    return StageRun(file.at(stage), stage, false, {&sample, 1}, threads).results()[0].outputs;
  };
  const std::vector<Tensor> parsed = outputs_at(Stage::parsed);
  std::vector<OutputError> errors;
  const auto compare = [&](std::string_view reference, const std::vector<Tensor>& expected) {
    for (size_t i = 0; i < parsed.size(); ++i) {
      OutputError& error =
          errors.emplace_back(OutputError{description.outputs[i].name, cat(reference), {}, {}});
      if (parsed[i].shape() != expected[i].shape()) continue;
      Difference difference;
      difference.add(parsed[i].values<float>(), expected[i].values<float>());
      error.max_error = difference.largest;
      error.snr_db = difference.snr_db();
    }
  };
  compare("source", outputs_at(Stage::source));
  try {
    compare(file.source().format->runtime,
            run_reference(file.source(), description, sample.inputs));
  } catch (const Invalid& cause) {
    reporter.note("no-reference"_code,
                  cat("both sides of the comparison are our own code, so it checks the rewrites "
                      "and is no independent proof; the model's own runtime did not run: ",
                      cause.what()),
                  "install onnxruntime or ai-edge-litert for python3, or set EDGEWISE_PYTHON to a "
                  "Python that has it");
  }
  const bool agrees = check_differences(errors, model, reporter);
  return {std::move(errors), agrees};
}

Table describe(std::span<const OutputError> comparison) {
  Table table{"The parsed graph against the source model",
              {{"output", "run by", "max error", "SNR"}}};
  for (const auto& [output, reference, max_error, snr_db] : comparison) {
    table.rows.push_back({output, reference == "source" ? "Edgewise (not independent)" : reference,
                          max_error ? cat(*max_error) : "another shape",
                          snr_db ? cat(fixed_text(*snr_db, 1), " dB") : "-"});
  }
  return table;
}

}  // namespace edgewise
