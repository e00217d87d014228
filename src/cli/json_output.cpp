#include "cli/json_output.h"

#include "cli/json_lists.h"
#include "cli/target_output.h"
#include "data/coco_masks.h"
#include "formats/recipe_json.h"

namespace edgewise::cli {
namespace {

Document shape_json(const std::string& name, const Shape& shape) {
  Document json;
  put(json, "name", name);
  put(json, "shape", shape);
  return json;
}

Document port_json(const Port& port) {
  Document json = shape_json(port.name, port.shape);
  put(json, "dtype", port.dtype);
  if (port.levels) put(json, "levels", port.levels);
  if (port.varies) put(json, "varies", true);
  return json;
}

Document input_json(const Port& port) {
  Document json = port_json(port);
  put(json, "layout", port.layout);
  put(json, "preprocessing", port.recipe ? as_flag_values(*port.recipe) : Document());
  if (port.camera) put(json, "camera", port.camera);
  if (port.in_graph) put(json, "in_graph", port.in_graph);
  return json;
}

Document detector_json(const Detector& detector) {
  Document json;
  put(json, "task", detector.task);
  put(json, "classes", detector.classes);
  put(json, "strides", detector.strides);
  put(json, "anchors", detector.anchors);
  put(json, "box_coding", detector.box_coding);
  put(json, "reg_max", detector.reg_max);
  const auto put_if_set = [&](std::string_view name, const auto& value) {
    if (value) put(json, name, value);
  };
  put_if_set("masks", detector.masks);
  put_if_set("keypoints", detector.keypoints);
  put_if_set("variances", detector.variances);
  if (detector.selection.tail != Tail::dense) put(json, "tail", detector.selection.tail);
  put_if_set("score_threshold", detector.selection.score_threshold);
  put_if_set("iou_threshold", detector.selection.iou_threshold);
  put_if_set("max_detections", detector.selection.max_detections);
  return json;
}

Document keypoint_json(const Keypoint& point) {
  std::vector values{point.position[0], point.position[1]};
  if (point.visibility) values.push_back(*point.visibility);
  return to_document(values);
}

Document mask_json(const Mask& mask) {
  Document json;
  put(json, "size", std::array{mask.size().height, mask.size().width});
  put(json, "counts", to_coco_text(mask));
  return json;
}

}  // namespace

Document description_json(const Description& description,
                          std::span<const SegmentSummary> segments) {
  Document json;
  put(json, "inputs", list_of(description.inputs, input_json));
  put(json, "outputs", list_of(description.outputs, port_json));
  put(json, "cut", description.cut);
  put(json, "cut_reason", description.cut_reason);
  put(json, "cut_flags", cut_flags(description));
  put(json, "dropped_outputs", description.dropped_outputs);
  put(json, "segments", segments);
  put(json, "views", description.views);
  put(json, "detector", description.detector ? detector_json(*description.detector) : Document());
  put(json, "classifier", description.classifier);
  put(json, "class_names", description.class_names);
  return json;
}

Document sample_json(const SampleResult& sample, const Description& description) {
  const auto finding_json = [&](const auto& found) {
    Document json;
    put(json, "class", found.class_index);
    put(json, "label", description.label(found.class_index));
    put(json, "score", found.score);
    if constexpr (requires { found.box; }) {
      put(json, "box", found.box);
      if (found.mask) put(json, "mask", mask_json(*found.mask));
      if (found.rotated_box) put(json, "rotated_box", found.rotated_box);
      if (!found.keypoints.empty()) put(json, "keypoints", list_of(found.keypoints, keypoint_json));
    }
    return json;
  };
  Document json;
  put(json, "input", sample.input);
  if (const auto& detections = sample.findings.detections) {
    put(json, "detections", list_of(*detections, finding_json));
  } else if (const auto& classes = sample.findings.classes) {
    put(json, "classes", list_of(*classes, finding_json));
  } else {
    Document::List outputs;
    for (const Shape& shape : sample.findings.shapes) {
      outputs.push_back(shape_json(description.outputs[outputs.size()].name, shape));
    }
    put(json, "outputs", outputs);
  }
  return json;
}

Document as_json(const BuildResult& result) {
  Document json = description_json(result.description, result.segments);
  if (!result.comparison.outputs.empty()) put(json, "comparison", result.comparison.outputs);
  if (result.quantization) {
    put(json, "int8_mac_share", result.quantization->int8_mac_share);
    put(json, "calibration_samples", result.quantization->samples);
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
  put(json, "files", paths_json(result.files));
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
  put(json, "files", paths_json(result.files));
  return json;
}

Document as_json(const EvalResult& result) {
  Document json;
  for (const auto& [name, percent] : result.metrics) put(json, name, percent);
  put(json, "samples", result.samples);
  if (result.in_float.empty()) return json;
  Document in_float;
  for (const auto& [name, percent] : result.in_float) put(in_float, name, percent);
  put(json, "float", in_float);
  put(json, "worst", result.worst);
  return json;
}

Document as_json(const ExplainResult& result) {
  Document json;
  put(json, "explanations", list_of(result.entries, [](const Explanation& entry) {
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
  }
  put(json, "throughput_per_second", result.per_second(result.latency));
  put(json, "runs", result.runs);
  put(json, "isa", result.isa);
  put(json, "threads", result.threads);
  put(json, "batch", result.batch);
  put(json, "macs", result.macs);
  put(json, "peak_gmacs", result.peak_gmacs);
  put(json, "load_ms", result.load_ms);
  put(json, "memory_bytes", result.memory_bytes);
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
  Document json = to_document(result.precedent);
  put(json, "info", result.info);
  return json;
}

Document as_json(const ZooConfig& result) {
  Document json;
  put(json, "config", result.config);
  put(json, "files", paths_json(result.files));
  return json;
}

Document as_json(const ZooAnswer& result) {
  Document json;
  put(json, "result", result.result);
  return json;
}

}  // namespace edgewise::cli
