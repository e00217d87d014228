#include "flow/runner.h"

#include "compile/compile.h"

namespace edgewise {

Runner::Runner(const ModelFile& file, Stage stage, bool fuse) : model_(file.at(stage)) {
  if (stage == Stage::quantized) return;
  if (stage != Stage::compiled) model_.graph = compile(model_.graph);
  try {
    engine_.emplace(model_.graph, runtime::EngineOptions{.fuse = fuse});
  } catch (const Invalid& cause) {
    throw Error(code::invalid_model, cat("the model cannot be run: ", cause.what()),
                "convert it again from its source");
  }
}

Runner::Session::Session(const Runner& runner, int threads) : model_(runner.model_) {
  if (runner.engine_) context_.emplace(*runner.engine_, threads);
}

void Runner::Session::run(std::span<const Tensor> inputs, bool all_outputs, Observer observer) try {
  if (!context_) {
    emulated_ = emulate(model_.graph, inputs, observer);
    return;
  }
  const bool stops_early = model_.description.detector && !all_outputs;
  context_->run(views_of(inputs), stops_early ? runtime::Until::heads : runtime::Until::outputs,
                observer);
} catch (const Invalid& cause) {
  throw Error(code::input_mismatch, cat("the model cannot run on this input: ", cause.what()),
              "check the input's values");
}

std::vector<ConstView> Runner::Session::results(size_t first, size_t count) const {
  const std::vector<ValueId> ids = model_.graph.results();
  std::vector<ConstView> views;
  for (size_t i = first; i < first + count; ++i) {
    views.push_back(context_ ? context_->result(ids[i]) : emulated_[i].view());
  }
  return views;
}

std::vector<ConstView> Runner::Session::outputs() const {
  return results(0, model_.graph.outputs.size());
}

std::vector<ConstView> Runner::Session::heads() const {
  return results(model_.graph.outputs.size(), model_.graph.heads.size());
}

Findings Runner::Session::decode(const Sample& sample, const DecodeOptions& options) const {
  constexpr size_t listed_classes = 5;
  const Description& description = model_.description;
  Findings findings;
  if (description.detector) {
    findings.detections = detect(*description.detector, heads(), model_.graph.layout, options);
    if (sample.picture) {
      map_to_picture(*findings.detections, place(*sample.picture, description.inputs[0]));
    }
  } else if (description.classifier) {
    findings.classes = classify(*description.classifier, outputs()[0], listed_classes);
  }
  return findings;
}

}  // namespace edgewise
