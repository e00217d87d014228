#include "runtime/session.h"

#include "onnx_ops/interpreter.h"

namespace edgewise {

Program::Program(Model model, bool fuse) : model_(std::move(model)) {
  const auto& nodes = model_.graph.nodes;
  const auto& epilogue = model_.description.epilogue;
  has_opaque_ = (epilogue && !epilogue->undefined.empty()) ||
                std::any_of(nodes.begin(), nodes.end(),
                            [](const Node& node) { return node.as<Opaque>() != nullptr; });
  if (model_.graph.layout == Layout::nchw) return;
  try {
    engine_.emplace(std::move(model_.graph), runtime::EngineOptions{.fuse = fuse});
    model_.graph = engine_->graph();
  } catch (const Invalid& cause) {
    throw Error("invalid-model"_code, cat("the model cannot be run: ", cause.what()),
                "convert it again from its source");
  }
}

void refuse_opaque(const Model& model, bool all_outputs) {
  const Graph& graph = model.graph;
  const bool heads_suffice = model.description.detector && !all_outputs;
  const std::vector<bool> needed = needed_for(graph, heads_suffice ? graph.heads : graph.results());
  std::map<std::string, std::vector<std::string>> by_cause;
  const auto add = [&](const std::string& cause, const std::string& node) {
    std::vector<std::string>& nodes = by_cause[cause];
    if (nodes.empty() || nodes.back() != node) nodes.push_back(node);
  };
  for (const Node& node : graph.nodes) {
    if (is_undefined(node.op) && needed[node.output] && !node.origin.sources.empty()) {
      add(node.as<Opaque>()->why(), node.origin.sources.back());
    }
  }
  if (const auto& epilogue = model.description.epilogue; epilogue && !heads_suffice) {
    for (const auto& [node, cause] : epilogue->still_undefined()) add(cause, node);
  }
  std::vector<Diagnostic> errors;
  errors.reserve(by_cause.size());
  for (const auto& [cause, nodes] : by_cause) {
    errors.push_back({Severity::error, std::string("unsupported-operator"_code),
                      cat("the model cannot be run: ", cause), nodes,
                      cat(how_to_define, "; docs/operators.md lists what can be run")});
  }
  if (!errors.empty()) throw Error(std::move(errors));
}

Session::Session(const Program& program, int threads) : program_(program), model_(program.model_) {
  if (program.engine_) context_.emplace(*program.engine_, threads);
}

void Session::run(Inputs inputs, bool all_outputs, Observer observer) try {
  if (program_.has_opaque_) refuse_opaque(model_, all_outputs);
  const Graph& graph = model_.graph;
  const bool stops_early = model_.description.detector && !all_outputs;
  if (context_) {
    context_->run(inputs, stops_early ? runtime::Until::heads : runtime::Until::outputs, observer);
  } else if (const std::vector<Tensor> copies(inputs.begin(), inputs.end()); stops_early) {
    const std::vector stand_ins(graph.outputs.size(), graph.heads.front());
    emulated_ = emulate(subgraph(graph, graph.inputs, stand_ins, graph.heads), copies);
  } else {
    emulated_ = emulate(graph, copies, observer);
  }
  if (const auto& epilogue = model_.description.epilogue; epilogue && !stops_early) {
    interpreted_ = interpret(*epilogue, graph_outputs());
  }
} catch (const Invalid& cause) {
  throw Error("input-mismatch"_code, cat("the model cannot run on this input: ", cause.what()),
              "check the input's values");
}

ConstView Session::result(size_t index) const {
  if (!context_) return emulated_[index].view();
  const std::vector<ValueId>& outputs = model_.graph.outputs;
  return context_->result(index < outputs.size() ? outputs[index]
                                                 : model_.graph.heads[index - outputs.size()]);
}

std::vector<ConstView> Session::results(size_t first, size_t count) const {
  std::vector<ConstView> views;
  views.reserve(count);
  for (size_t i = first; i < first + count; ++i) views.push_back(result(i));
  return views;
}

ConstView Session::output(size_t index) const {
  return model_.description.epilogue ? interpreted_[index].view() : result(index);
}

std::vector<ConstView> Session::outputs() const {
  return model_.description.epilogue ? views_of(interpreted_) : graph_outputs();
}

std::vector<ConstView> Session::graph_outputs() const {
  return results(0, model_.graph.outputs.size());
}

std::vector<ConstView> Session::heads() const {
  return results(model_.graph.outputs.size(), model_.graph.heads.size());
}

std::vector<Tensor> Session::planar_heads() const {
  std::vector<Tensor> planar;
  for (const ConstView& view : heads()) {
    Tensor& head = planar.emplace_back(view);
    if (head.shape().rank() != 4 || model_.graph.layout == Layout::nchw) continue;
    head = transposed(head, nhwc_to_nchw());
  }
  return planar;
}

Findings Session::decode(const std::optional<Placement>& placement, const DecodeOptions& options,
                         int32_t item) const {
  const Description& description = model_.description;
  Findings findings;
  if (description.detector) {
    std::vector<ConstView> views = heads();
    std::vector<Type> types;
    types.reserve(views.size());
    for (ConstView& view : views) {
      const Type& type =
          types.emplace_back(view.type().with_shape(one_of(description.batch(), view.shape())));
      view = {type, view.data() + item * type.bytes()};
    }
    findings.detections =
        detect(*description.detector, views, model_.graph.layout, options, placement);
  } else if (description.classifier) {
    Tensor scores = Tensor(outputs()[0]).item(item, description.batch()).converted(DType::float32);
    if (const auto& levels = description.outputs[0].levels) {
      for (float& score : scores.mutable_values<float>()) {
        score = (score - static_cast<float>(levels->zero_point)) * levels->scale();
      }
    }
    findings.classes = classify(*description.classifier, scores.view(), options.classes);
  } else {
    for (const ConstView& output : outputs()) findings.shapes.push_back(output.shape());
  }
  return findings;
}

}  // namespace edgewise
