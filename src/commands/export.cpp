#include "commands/export.h"

#include <set>

#include "compile/compile.h"
#include "compile/images.h"
#include "data/sample_checks.h"
#include "formats/tflite/appendix.h"
#include "formats/tflite/export.h"
#include "pipeline/bundling.h"
#include "pipeline/metadata.h"
#include "quantize/kept_scales.h"
#include "targets/legalize.h"

namespace edgewise {
namespace {

[[noreturn]] void misuse(std::string cause, std::string help) {
  throw Error("usage"_code, std::move(cause), std::move(help));
}

/// Whether an archive's quantized graph was made for a chip that takes our scales.
bool is_quantized_for(const Graph& graph, const Chip& chip) {
  const Dataflow flow(graph);
  return std::ranges::all_of(graph.nodes, [&](const Node& node) {
    return graph.device(node) == Device::host ||
           (graph.type(node.output).dtype != DType::float32 &&
            !keeps_off_the_npu(broken_limits(chip, Site(graph, flow, node))));
  });
}

std::set<std::string> layers_on_the_host(const Graph& graph) {
  std::set<std::string> names;
  for (const Node& node : graph.nodes) {
    if (graph.device(node) == Device::host && !traits_of(node.op).moves_data) {
      names.insert(node.origin.sources.begin(), node.origin.sources.end());
    }
  }
  return names;
}

bool is_placed_like(const Graph& graph, const Graph& other) {
  return layers_on_the_host(graph) == layers_on_the_host(other);
}

[[noreturn]] void fail_as_made_otherwise(const Job& job) {
  misuse(cat("`", job.options.model.file, "` is quantized, but not for ", job.target().name(),
             " with this placement of its nodes"),
         "give --calib to quantize it again, or the flags that it was made with");
}

/// If not, the vendor's compiler may still calibrate the segments before the undefined operator.
bool can_be_quantized(const Model& model) try {
  refuse_opaque(model, false);
  return true;
} catch (const Error&) {
  return false;
}

BuildResult export_bundle(Job& job, const Chip& chip, Reporter& reporter) {
  job.find_samples(reporter);
  OutputFiles files(job.paths());
  files.claim(job.output(), Product::bundle);
  job.warn_of_a_conversion_there(reporter);
  const Model placed = job.file.placed();
  const bool takes_integers = chip.intake == Intake::integers;
  const QuantizeFlags& flags = job.options.quantize;
  std::optional<QuantizationSummary> summary;
  std::vector<PrecisionRequest> precisions;
  bool is_quantized = true;
  if (has_own_scales(placed.graph) ||
      (job.samples && (takes_integers || can_be_quantized(placed)))) {
    job.file.forget_after(Stage::parsed);
    precisions = summary.emplace(quantize(job, reporter)).for_vendor;
  } else if (takes_integers && job.file.last_stage() == Stage::quantized) {
    const Graph stored = job.file.at(Stage::quantized).graph;
    if (!is_quantized_for(stored, chip) || !is_placed_like(stored, placed.graph)) {
      fail_as_made_otherwise(job);
    }
  } else {
    is_quantized = false;
    if (!takes_integers) precisions = precisions_for_vendor(job, reporter);
    job.read_samples(reporter);
    if (job.samples) warn_of_few_samples(*job.samples, job.file.description(), reporter);
  }
  BuildResult result = result_of(job, reporter);
  result.quantization = summary;
  if (!summary) {
    (takes_integers ? flags : flags.without_precisions())
        .refuse_as_unused(job.samples ? "a model that cannot be run is not quantized"
                                      : "nothing is quantized without --calib");
  }
  write_bundle(job, is_quantized, precisions, job.output(), files, reporter);
  result.files = files.commit(reporter);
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

void note_turned_ports(const Model& model, Reporter& reporter) {
  const Graph& graph = model.graph;
  const std::vector<bool> images = find_images(graph);
  std::vector<std::string> ports;
  const auto list = [&](const std::vector<ValueId>& ids, const std::vector<Port>& own) {
    for (size_t i = 0; i < ids.size(); ++i) {
      if (!images[ids[i]]) continue;
      ports.push_back(cat("`", own[i].name, "` ", permute(graph.shape(ids[i]), nchw_to_nhwc())));
    }
  };
  list(graph.inputs, model.description.inputs);
  list(graph.outputs, model.description.outputs);
  if (ports.empty()) return;
  reporter.note("bundle-choice"_code,
                cat("in the TFLite file, these are channels-last: ", join(ports)));
}

void warn_of_fused_sums(const Graph& graph, Reporter& reporter) {
  const Dataflow flow(graph);
  const auto count = std::ranges::count_if(graph.nodes, [&](const Node& node) {
    if (!traits_of(node.op).integer_sums || !graph.type(node.inputs[0]).is_quantized()) {
      return false;
    }
    const Node* next = &node;
    while (next != nullptr && !graph.type(next->output).is_quantized()) {
      next = flow.sole_consumer(next->output);
    }
    return next != nullptr && next != &node;
  });
  if (count == 0) return;
  reporter.warn(
      "sums-fused"_code,
      cat("the sums of ", counted(count, "layer"),
          " are not rounded before what follows, so LiteRT and ONNX Runtime run those in float"),
      "give --calib, and the model is quantized again for them");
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
    summary = quantize(job, reporter, Sums::rounded);
  } else if (job.target().chip != nullptr && !job.file.is_made_for_device() &&
             stage > Stage::parsed && job.file.last_stage() >= stage) {
    misuse(cat("the ", stage, " stage of `", job.options.model.file,
               "` is already made, so --target cannot change it"),
           "leave out --target, or give --calib to make it again");
  }
  BuildResult result = result_of(job, reporter);
  result.quantization = summary;
  if (!summary) job.options.quantize.refuse_as_unused("nothing is quantized without --calib");
  const Model model = stage == Stage::parsed ? job.file.placed() : job.file.at(stage);
  if (stage == Stage::quantized && !summary && !has_own_scales(job.file.placed().graph)) {
    warn_of_fused_sums(model.graph, reporter);
  }
  const std::map<std::string, std::string> metadata = metadata_to_carry(model.description);
  if (format == ExportFormat::tflite) {
    files.add(job.output(), write_tflite({model.description, channels_last(model.graph)}) +
                                tflite_format::appendix_for(metadata));
    note_turned_ports(model, reporter);
  } else {
    files.add(job.output(), write_onnx(model, {options.opset, &job.file.source(), metadata}).bytes);
  }
  result.files = files.commit(reporter);
  return result;
}

}  // namespace

BuildResult export_model(const ExportOptions& options, Reporter& reporter) {
  Job job(options.build, Stage::quantized, reporter);
  if (options.format) return export_file(job, options, *options.format, reporter);
  const Chip* chip = job.target().chip;
  if (chip == nullptr) {
    misuse("neither an NPU's --target nor a --format is given",
           "give --target for a vendor's bundle, or --format onnx, qdq or tflite for one file; "
           "`compile` writes a model for the CPU");
  }
  if (options.stage || options.opset) {
    misuse("a bundle's stage and opset follow from its target",
           "leave out --stage and --opset, or add --format");
  }
  return export_bundle(job, *chip, reporter);
}

}  // namespace edgewise
