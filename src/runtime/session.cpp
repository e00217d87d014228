#include "runtime/session.h"

#include "onnx_ops/interpreter.h"

namespace edgewise {
namespace {

class Emulator final : public Executor {
 public:
  explicit Emulator(const Graph& graph) : graph_(graph) {}

  void run(Inputs inputs, Until until, Observer observer) override {
    const std::vector<Tensor> copies(inputs.begin(), inputs.end());
    if (until == Until::outputs) {
      ids_ = graph_.results();
      results_ = emulate(graph_, copies, observer);
    } else {
      ids_ = graph_.heads;
      results_ = emulate(subgraph(graph_, graph_.inputs, ids_), copies);
    }
  }

  ConstView result(ValueId id) const override {
    return results_.at(std::ranges::find(ids_, id) - ids_.begin()).view();
  }

 private:
  const Graph& graph_;
  std::vector<ValueId> ids_;  ///< Of `results_`.
  std::vector<Tensor> results_;
};

}  // namespace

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
  const bool heads_suffice = model.description.heads_suffice() && !all_outputs;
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

bool takes_one_image(const Description& model) {
  return model.inputs.size() == 1 && model.inputs[0].preprocessing && model.inputs[0].items == 1;
}

void require_one_image(const Description& model) {
  if (takes_one_image(model)) return;
  if (model.inputs.size() == 1 && model.inputs[0].layout && !model.inputs[0].preprocessing) {
    throw Error("recipe-unknown"_code,
                cat("the model has no image preprocessing for `", model.inputs[0].name, "`"),
                "state it with --color, --mean, --std and --resize");
  }
  throw Error("input-mismatch"_code,
              cat("a frame is one image, and the model takes ",
                  join(mapped(model.inputs, &Port::shape), " and ")),
              "convert it with a batch of 1 by --tensor-shapes, or give each input its samples");
}

std::unique_ptr<Executor> Program::make_executor(int threads) const {
  if (maker_) return maker_(threads);
  if (engine_) return std::make_unique<runtime::Context>(*engine_, threads);
  return std::make_unique<Emulator>(model_.graph);
}

Session::Session(const Program& program, int threads)
    : program_(program), model_(program.model_), executor_(program.make_executor(threads)) {}

void Session::run(Inputs inputs, bool all_outputs, Observer observer) try {
  if (program_.has_opaque_) refuse_opaque(model_, all_outputs);
  const bool stops_early = model_.description.heads_suffice() && !all_outputs;
  executor_->run(inputs, stops_early ? Until::heads : Until::outputs, observer);
  if (const auto& epilogue = model_.description.epilogue; epilogue && !stops_early) {
    interpreted_ = interpret(*epilogue, graph_outputs());
  }
} catch (const Invalid& cause) {
  throw Error("input-mismatch"_code, cat("the model cannot run on this input: ", cause.what()),
              "check the input's values");
}

ConstView Session::prepare(const Frame& frame) {
  const Type& type = model_.graph.type(model_.graph.inputs[0]);
  if (take_frame(0, frame)) return {type, nullptr};
  if (!reader_) reader_.emplace(model_.description.inputs[0], type.dtype);
  return {type, reader_->read(frame, pool()).view().data()};
}

Findings Session::predict(const Frame& frame, const DecodeOptions& options) {
  const ConstView input = prepare(frame);
  select(options);
  run(Inputs(&input, 1), false);
  return decode(place(frame.size(), model_.description.inputs[0]), options);
}

std::vector<ConstView> Session::results(std::span<const ValueId> ids) const {
  return mapped(ids, [&](ValueId id) { return executor_->result(id); });
}

ConstView Session::output(size_t index) const {
  return model_.description.epilogue ? interpreted_[index].view()
                                     : executor_->result(model_.graph.outputs[index]);
}

std::vector<ConstView> Session::outputs() const {
  return model_.description.epilogue ? views_of(interpreted_) : graph_outputs();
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
  if (std::optional<Findings> findings = executor_->findings()) {
    narrow(*findings, options, placement);
    return std::move(*findings);
  }
  if (description.decoders.empty()) {
    Findings findings;
    for (const ConstView& output : outputs()) findings.shapes.push_back(output.shape());
    return findings;
  }
  if (ChipHeads* unread = executor_->chip_heads()) {
    return edgewise::decode(description.decoders,
                            {unread->views(), {}, Layout::nhwc, placement, true, unread}, options);
  }
  std::vector<ConstView> views = heads();
  std::vector<Type> types;
  types.reserve(views.size());
  for (ConstView& view : views) {
    const Type& type =
        types.emplace_back(view.type().with_shape(one_of(description.batch(), view.shape())));
    view = {type, view.data() + item * type.bytes()};
  }
  std::vector<Tensor> reals;
  if (!description.heads_suffice()) {
    Tensor& real = reals.emplace_back(
        Tensor(output(0)).item(item, description.batch()).converted(DType::float32));
    if (const auto& levels = description.outputs[0].levels) {
      for (float& value : real.mutable_values<float>()) {
        value = (value - static_cast<float>(levels->zero_point)) * levels->scale();
      }
    }
  }
  return edgewise::decode(description.decoders,
                          {views, views_of(reals), model_.graph.layout, placement}, options);
}

std::deque<Session> parallel_sessions(const Program& program, int threads) {
  const int count = program.sessions_for(threads);
  std::deque<Session> sessions;
  while (std::ssize(sessions) < count) sessions.emplace_back(program, std::max(threads / count, 1));
  return sessions;
}

}  // namespace edgewise
