#include "cli/output.h"
#include "formats/preprocessing_json.h"

namespace edgewise::cli {
namespace {

Document port_json(const Port& port) {
  Document json;
  put(json, "name", port.name);
  put(json, "shape", port.shape);
  put(json, "dtype", port.dtype);
  if (port.levels) put(json, "levels", port.levels);
  if (port.varies) put(json, "varies", true);
  return json;
}

Document input_json(const Port& port) {
  Document json = port_json(port);
  put(json, "layout", port.layout);
  put(json, "preprocessing", port.preprocessing ? as_flag_values(*port.preprocessing) : Document());
  if (port.camera) put(json, "camera", port.camera);
  if (port.in_graph) put(json, "in_graph", port.in_graph);
  put_supply(json, port);
  return json;
}

}  // namespace

Document description_json(const Description& description,
                          std::span<const SegmentSummary> segments) {
  Document json;
  put(json, "inputs", mapped(description.inputs, input_json));
  put(json, "outputs", mapped(description.outputs, port_json));
  if (!description.fixed_inputs.empty()) put(json, "fixed_inputs", description.fixed_inputs);
  put(json, "cut", description.cut);
  put(json, "cut_reason", description.cut_reason);
  put(json, "cut_flags", cut_flags(description));
  put(json, "dropped_outputs", description.dropped_outputs);
  put(json, "segments", segments);
  put(json, "views", description.views);
  for_each_kind_of_decoder([&]<class Kind>(const Kind& empty) {
    const Task* task = all_tasks()[Decoder(empty).index()];
    put(json, Kind::key,
        description.decoder<Kind>() != nullptr ? task->describe(description) : Document());
  });
  put(json, "class_names", description.class_names);
  return json;
}

Document sample_json(const SampleResult& sample, const Description& description) {
  return result_json(sample.input, sample.moment.time ? std::optional(sample.moment) : std::nullopt,
                     sample.findings, description);
}

Document as_json(const BuildResult& result) {
  Document json = description_json(result.description, result.segments);
  if (!result.comparison.outputs.empty()) put(json, "comparison", result.comparison.outputs);
  if (result.quantization) {
    put(json, "int8_mac_share", result.quantization->int8_mac_share);
    put(json, "calibration_samples", result.quantization->samples);
    const std::optional<Drift>& drift = result.quantization->drift;
    put(json, "drift", drift ? std::optional(100 - drift->agreement) : std::nullopt);
    put(json, "snr_db", result.quantization->snr_db);
    put(json, "held_out_samples", result.quantization->held_out);
    put(json, "held_out_snr_db", result.quantization->held_out_db);
    put(json, "steps", result.quantization->attempts);
    put(json, "promoted", result.quantization->raised);
    if (result.quantization->loss) put(json, "loss", result.quantization->loss);
    if (result.quantization->estimate_for) {
      put(json, "estimate_for", result.quantization->estimate_for);
    }
  }
  if (result.verdict) put(json, "targets", Document::List{as_json(*result.verdict)});
  if (result.may_build) put_build(json, result.build ? &*result.build : nullptr);
  put(json, "files", result.files);
  return json;
}

Document as_json(const Inspection& result) {
  Document operators(Document::Map{});
  for (const auto& [label, count] : result.operators) put(operators, label, count);
  Document bytes;
  put(bytes, "constants", result.cost.constant_bytes);
  put(bytes, "inputs", result.input_bytes);
  put(bytes, "outputs", result.output_bytes);
  put(bytes, "arena", result.arena_bytes);

  Document json = description_json(result.description, result.segments);
  put(json, "kind", result.kind);
  put(json, "stage", result.stage);
  put(json, "operators", operators);
  put(json, "macs", result.cost.macs);
  put(json, "int8_mac_share", result.cost.int8_share());
  put(json, "bytes", bytes);
  return json;
}

Document as_json(const RunResult& result) {
  Document json;
  if (result.device) put(json, "device", result.device);
  if (result.video) {
    put(json, "frames", result.video->frames);
    put(json, "dropped", result.video->dropped);
    put(json, "frames_per_second", result.video->frames_per_second);
  }
  put(json, "files", result.files);
  return json;
}

Document as_json(const EvalResult& result) {
  Document json;
  for (const auto& [name, percent] : result.metrics) put(json, name, percent);
  if (!result.class_overlaps.empty()) put(json, "iou", result.class_overlaps);
  if (result.is_against_float) put(json, "against", "float");
  put(json, "samples", result.samples);
  if (result.device) put(json, "device", result.device);
  if (result.in_float.empty()) return json;
  Document in_float;
  for (const auto& [name, percent] : result.in_float) put(in_float, name, percent);
  put(json, "float", in_float);
  put(json, "worst", result.worst);
  return json;
}

Document as_json(const ExplainResult& result) {
  Document json;
  put(json, "explanations", mapped(result.entries, [](const Explanation& entry) {
        return Document().add("code", Document(entry.code)).add("text", Document(entry.text));
      }));
  return json;
}

Document as_json(const BenchResult& result) {
  Document json;
  put(json, "latency_ms", result.latency);
  put(json, "decoded_latency_ms", result.decoded);
  if (result.frame) {
    put(json, "frame_latency_ms", result.frame->whole);
    put(json, "frame_overhead", result.frame->overhead);
    put(json, "frames_per_second", result.frame->frames_per_second);
  }
  if (result.device) put(json, "device", result.device);
  if (!result.runtime.empty()) put(json, "runtime", result.runtime);
  put(json, "throughput_per_second", result.per_second(result.latency));
  put(json, "runs", result.runs);
  put(json, "isa", result.isa);
  put(json, "threads", result.threads);
  put(json, "batch", result.batch);
  put(json, "load_ms", result.load_ms);
  put(json, "memory_bytes", result.memory_bytes);
  if (result.arena_bytes == 0 && result.device) return json;
  put(json, "macs", result.macs);
  put(json, "peak_gmacs", result.peak_gmacs);
  put(json, "arena_bytes", result.arena_bytes);
  put(json, "live_bytes", result.live_bytes);
  if (!result.layers.empty()) put(json, "layers", result.layers);
  return json;
}

Document as_json(const ZooListing& result) {
  Document json;
  put(json, "networks", result.networks);
  return json;
}

Document as_json(const ZooInfo& result) {
  Document json = to_document(result.zoo_defaults);
  put(json, "info", result.info);
  return json;
}

Document as_json(const ZooConfig& result) {
  Document json;
  put(json, "config", result.config);
  put(json, "files", result.files);
  return json;
}

Document as_json(const ZooAnswer& result) {
  Document json;
  put(json, "result", result.result);
  return json;
}

}  // namespace edgewise::cli
