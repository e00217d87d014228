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

Document preprocessing_json(const std::optional<Recipe>& recipe) {
  if (!recipe) return {};
  return Fields()("color", recipe->color)("mean", recipe->mean)("std", recipe->deviation)(
             "resize", recipe->resize_flag())("pad_value", recipe->pad_value)
      .done();
}

Fields port_fields(const Port& port) {
  return Fields()("name", port.name)("shape", port.shape)("dtype", port.dtype);
}

Fields description_fields(const Description& description) {
  Fields fields;
  fields("inputs", list_of(description.inputs, [](const Port& port) {
           return port_fields(port)("layout", port.layout)("preprocessing",
                                                           preprocessing_json(port.recipe))
               .done();
         }));
  fields("outputs",
         list_of(description.outputs, [](const Port& port) { return port_fields(port).done(); }));
  fields("cut", description.cut);
  fields("detector", description.detector);
  fields("classifier", description.classifier);
  fields("class_names", description.class_names);
  return fields;
}

Document files_json(const std::vector<Path>& files) {
  return Document(list_of(files, [](const Path& path) { return Document(path.string()); }));
}

Document sample_json(const SampleResult& sample, const Description& description) {
  const auto scored = [&](int32_t class_index, float score) -> Fields {
    return Fields()("class", class_index)("label", description.label(class_index))("score", score);
  };
  Fields fields;
  fields("input", sample.input);
  if (const auto& detections = sample.findings.detections) {
    fields("detections", list_of(*detections, [&](const Detection& d) {
             return scored(d.class_index, d.score)("box", d.box).done();
           }));
  } else if (const auto& classes = sample.findings.classes) {
    fields("classes", list_of(*classes, [&](const RankedClass& c) {
             return scored(c.class_index, c.score).done();
           }));
  } else {
    fields("outputs", list_of(description.outputs, [](const Port& port) {
             return Fields()("name", port.name)("shape", port.shape).done();
           }));
  }
  return fields.done();
}

}  // namespace

Document as_json(const BuildResult& result) {
  Fields fields = description_fields(result.description);
  if (result.quantization) {
    fields("int8_mac_share", result.quantization->int8_mac_share);
    fields("calibration_samples", result.quantization->samples);
    fields("snr_db", result.quantization->snr_db);
  }
  return fields("files", files_json(result.files)).done();
}

Document as_json(const Inspection& result) {
  Fields operators;
  for (const auto& [label, count] : result.operators) operators(label, count);
  Fields fields = description_fields(result.description);
  fields("kind", result.kind);
  fields("stage", result.stage);
  fields("operators", operators.done());
  fields("macs", result.cost.macs);
  fields("int8_mac_share", result.cost.int8_share());
  fields("bytes", Fields()("constants", result.cost.constant_bytes)("inputs", result.input_bytes)(
                      "outputs", result.output_bytes)("arena", result.arena_bytes)
                      .done());
  return fields.done();
}

Document as_json(const RunResult& result) {
  Fields fields;
  fields("results", list_of(result.samples, [&](const SampleResult& sample) {
           return sample_json(sample, result.description);
         }));
  return fields("files", files_json(result.files)).done();
}

Document as_json(const EvalResult& result) {
  Fields fields;
  for (const auto& [name, percent] : result.metrics) fields(name, percent);
  return fields("samples", result.samples).done();
}

Document as_json(const BenchResult& result) {
  Fields fields;
  fields("latency_ms", result.latency);
  fields("decoded_latency_ms", result.decoded);
  fields("throughput_per_second", result.latency.per_second());
  fields("runs", result.runs);
  fields("isa", result.isa);
  fields("threads", result.threads);
  if (!result.layers.empty()) fields("layers", result.layers);
  return fields.done();
}

}  // namespace edgewise::cli
