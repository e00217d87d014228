#include "cli/json_output.h"

#include "base/reflect.h"

namespace edgewise::cli {
namespace {

template <class Items, class Convert>
Document::List list_of(const Items& items, Convert convert) {
  Document::List list;
  for (const auto& item : items) list.push_back(convert(item));
  return list;
}

Document preprocessing_json(const Recipe& recipe) {
  Document json;
  put(json, "color", recipe.color);
  put(json, "mean", recipe.mean);
  put(json, "std", recipe.deviation);
  put(json, "resize", recipe.resize_flag());
  put(json, "pad_value", recipe.pad_value);
  return json;
}

Document shape_json(const Port& port) {
  Document json;
  put(json, "name", port.name);
  put(json, "shape", port.shape);
  return json;
}

Document port_json(const Port& port) {
  Document json = shape_json(port);
  put(json, "dtype", port.dtype);
  return json;
}

Document input_json(const Port& port) {
  Document json = port_json(port);
  put(json, "layout", port.layout);
  put(json, "preprocessing", port.recipe ? preprocessing_json(*port.recipe) : Document());
  return json;
}

Document description_json(const Description& description) {
  Document json;
  put(json, "inputs", list_of(description.inputs, input_json));
  put(json, "outputs", list_of(description.outputs, port_json));
  put(json, "cut", description.cut);
  put(json, "detector", description.detector);
  put(json, "classifier", description.classifier);
  put(json, "class_names", description.class_names);
  return json;
}

Document path_json(const Path& path) { return Document(path.string()); }

Document sample_json(const SampleResult& sample, const Description& description) {
  const auto finding_json = [&](const auto& found) {
    Document json;
    put(json, "class", found.class_index);
    put(json, "label", description.label(found.class_index));
    put(json, "score", found.score);
    if constexpr (requires { found.box; }) put(json, "box", found.box);
    return json;
  };
  Document json;
  put(json, "input", sample.input);
  if (const auto& detections = sample.findings.detections) {
    put(json, "detections", list_of(*detections, finding_json));
  } else if (const auto& classes = sample.findings.classes) {
    put(json, "classes", list_of(*classes, finding_json));
  } else {
    put(json, "outputs", list_of(description.outputs, shape_json));
  }
  return json;
}

}  // namespace

Document as_json(const BuildResult& result) {
  Document json = description_json(result.description);
  if (result.quantization) {
    put(json, "int8_mac_share", result.quantization->int8_mac_share);
    put(json, "calibration_samples", result.quantization->samples);
    put(json, "snr_db", result.quantization->snr_db);
  }
  put(json, "files", list_of(result.files, path_json));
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

  Document json = description_json(result.description);
  put(json, "kind", result.kind);
  put(json, "stage", result.stage);
  put(json, "operators", operators);
  put(json, "macs", result.cost.macs);
  put(json, "int8_mac_share", result.cost.int8_share());
  put(json, "bytes", bytes);
  return json;
}

Document as_json(const RunResult& result) {
  const auto one = [&](const SampleResult& sample) {
    return sample_json(sample, result.description);
  };
  Document json;
  put(json, "results", list_of(result.samples, one));
  put(json, "files", list_of(result.files, path_json));
  return json;
}

Document as_json(const EvalResult& result) {
  Document json;
  for (const auto& [name, percent] : result.metrics) put(json, name, percent);
  put(json, "samples", result.samples);
  return json;
}

Document as_json(const BenchResult& result) {
  Document json;
  put(json, "latency_ms", result.latency);
  put(json, "decoded_latency_ms", result.decoded);
  put(json, "throughput_per_second", result.latency.per_second());
  put(json, "runs", result.runs);
  put(json, "isa", result.isa);
  put(json, "threads", result.threads);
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
  put(json, "files", list_of(result.files, path_json));
  return json;
}

Document as_json(const ZooAnswer& result) {
  Document json;
  put(json, "result", result.result);
  return json;
}

}  // namespace edgewise::cli
