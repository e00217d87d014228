#include "flow/export.h"

#include "compile/compile.h"
#include "formats/tflite/export.h"
#include "quantize/kept_scales.h"
#include "targets/curing.h"

namespace edgewise {
namespace {

[[noreturn]] void misuse(std::string cause, std::string help) {
  throw Error(code::usage, std::move(cause), std::move(help));
}

/// Whether an archive's quantized graph was made for a chip that takes our scales.
bool is_quantized_for(const Graph& graph, const Chip& chip) {
  const Dataflow flow(graph);
  return std::all_of(graph.nodes.begin(), graph.nodes.end(), [&](const Node& node) {
    return graph.device(node) == Device::host ||
           (graph.type(node.output).dtype != DType::float32 &&
            !keeps_off_the_npu(broken_limits(chip, Site(graph, flow, node))));
  });
}

/// A bundle is worth having without samples, so pictures without a recipe only cost it those.
void find_samples_if_usable(Job& job, Reporter& reporter) try {
  job.find_samples(reporter);
} catch (const Error& error) {
  const Diagnostic& cause = error.diagnostics().front();
  if (cause.code != code::recipe_unknown) throw;
  reporter.warn(cause.code, cause.message + ", so --calib is not used", cause.help);
}

BuildResult export_bundle(Job& job, Reporter& reporter) {
  const Chip& chip = *job.target().chip;
  find_samples_if_usable(job, reporter);
  OutputFiles files(job.paths());
  files.check(job.output() / "manifest.json");
  Graph graph = job.file.placed().graph;
  std::optional<QuantizationSummary> summary;
  if (!chip.takes_our_scales()) {
    job.read_samples(reporter);
  } else if (!job.samples && job.file.last_stage() == Stage::quantized &&
             is_quantized_for(job.file.at(Stage::quantized).graph, chip)) {
    graph = job.file.at(Stage::quantized).graph;
  } else if (job.samples || has_own_scales(graph)) {
    job.file.forget_after(Stage::parsed);
    summary = quantize(job, reporter);
    graph = job.file.at(Stage::quantized).graph;
  }
  BuildResult result = result_of(job, reporter);
  result.quantization = summary;
  if (!summary) warn_of_unused_flags(job, "nothing is quantized for this bundle", reporter);
  job.write_bundle(std::move(graph), job.output(), files, reporter);
  result.files = files.commit();
  return result;
}

Stage stage_for(const ExportOptions& options, ExportFormat format, const Job& job) {
  if (options.stage == Stage::compiled) {
    misuse("the compiled stage exists only for our own runtime",
           "give --stage quantized, which computes the same");
  }
  const bool has_scales = job.samples || job.file.last_stage() == Stage::quantized ||
                          has_own_scales(job.file.placed().graph);
  const bool in_int8 =
      format == ExportFormat::qdq || (format == ExportFormat::tflite && has_scales);
  const Stage stage = options.stage.value_or(in_int8 ? Stage::quantized : Stage::parsed);
  if (stage != Stage::quantized && format == ExportFormat::qdq) {
    misuse(cat("--format qdq holds scales, which the ", stage, " stage does not have"),
           "give --format onnx");
  }
  if (stage != Stage::quantized && !job.options.calibration.empty()) {
    misuse(cat("--calib is given, but the ", stage, " stage is float"),
           "leave it out, or give --format qdq or --format tflite for a quantized file");
  }
  return stage;
}

BuildResult export_file(Job& job, const ExportOptions& options, ExportFormat format,
                        Reporter& reporter) {
  if (options.opset && format == ExportFormat::tflite) {
    misuse("--opset is for ONNX files", "leave it out");
  }
  job.find_samples(reporter);
  job.name_unused(reporter);
  OutputFiles files(job.paths());
  files.check(job.output());
  const Stage stage = stage_for(options, format, job);
  std::optional<QuantizationSummary> summary;
  if (stage == Stage::quantized && (job.samples || job.file.last_stage() < stage)) {
    job.file.forget_after(Stage::parsed);
    summary = quantize(job, reporter);
  }
  BuildResult result = result_of(job, reporter);
  result.quantization = summary;
  if (!summary) warn_of_unused_flags(job, "nothing is quantized without --calib", reporter);
  const Model model = stage == Stage::parsed ? job.file.placed() : job.file.at(stage);
  files.add(job.output(), format == ExportFormat::tflite
                              ? write_tflite({model.description, channels_last(model.graph)})
                              : write_onnx(model, {options.opset, &job.file.source()}).bytes);
  result.files = files.commit();
  return result;
}

}  // namespace

BuildResult export_model(const ExportOptions& options, Reporter& reporter) {
  Job job(options.build, Stage::quantized, reporter);
  if (options.format) return export_file(job, options, *options.format, reporter);
  if (job.target().chip == nullptr) {
    misuse("neither an NPU's --target nor a --format is given",
           "give --target for a vendor's bundle, or --format onnx, qdq or tflite for one file; "
           "`compile` writes a model for the CPU");
  }
  if (options.stage || options.opset) {
    misuse("a bundle's stage and opset follow from its target",
           "leave out --stage and --opset, or add --format");
  }
  return export_bundle(job, reporter);
}

}  // namespace edgewise
