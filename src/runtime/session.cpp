#include "runtime/session.h"

#include "onnx_ops/interpreter.h"
#include "runtime/long_lines.h"
#include "runtime/second_stage.h"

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

Program::Program(Model model, bool fuse, std::vector<Model> smaller) : model_(std::move(model)) {
  for (Model& other : smaller) {
    other.description.adopt_statements(model_.description);
    smaller_.push_back(std::make_unique<Program>(std::move(other), fuse));
    sizes_.insert(sizes_.end() - 1, smaller_.back().get());
  }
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

const Program& Program::sized_for(ImageSize image) const {
  if (smaller_.empty()) return *this;
  const std::optional<size_t> index = smaller_shape_for(image, model_.description.inputs[0]);
  return index && *index < smaller_.size() ? *smaller_[*index] : *this;
}

int Program::sessions_for(int threads) const {
  if (model_.description.has_state()) return 1;
  return sessions_ > 0 ? sessions_ : std::min(threads, 4);
}

void refuse_opaque(const Model& model, bool all_outputs) {
  const Graph& graph = model.graph;
  const bool heads_suffice = !model.description.runs_to_outputs() && !all_outputs;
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
  return model.given_inputs() == 1 && model.inputs[0].preprocessing && model.inputs[0].items == 1;
}

void require_one_image(const Description& model) {
  if (takes_one_image(model)) return;
  if (model.given_inputs() == 1 && model.inputs[0].layout && !model.inputs[0].preprocessing) {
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

Session::Session(const Program& program, int threads) : program_(program), threads_(threads) {
  choose(program);
  const auto& [description, graph] = program.model_;
  for (const ValueId id : std::span(graph.inputs).subspan(description.given_inputs())) {
    supplied_.push_back({Tensor(graph.type(id)), Tensor(graph.type(id))});
  }
  inputs_.reserve(graph.inputs.size());
  reset_state();
}

void Session::choose(const Program& size) {
  std::unique_ptr<Executor>& executor = executors_[current_ = &size];
  if (!executor) executor = size.make_executor(threads_);
  executor_ = executor.get();
}

void Session::reset_state() {
  const Description& description = model().description;
  for (size_t index = 0; index < supplied_.size(); ++index) {
    fill_with_zeros(supplied_[index][turn_].mutable_view(),
                    description.inputs[description.given_inputs() + index]);
  }
}

Inputs Session::completed(Inputs given) {
  if (supplied_.empty()) return given;
  const std::vector<Port>& ports = model().description.inputs;
  const size_t first = ports.size() - supplied_.size();
  require(given.size() >= first, "expected ", counted(first, "input"));
  inputs_.assign(given.begin(), given.end());
  inputs_.resize(ports.size());
  for (size_t index = first; index < ports.size(); ++index) {
    if (inputs_[index].data() != nullptr) continue;
    Tensor& own = supplied_[index - first][turn_];
    if (!ports[index].state) {
      fill_measures(own.mutable_view(), ports[index].measures, ports[0], placement_);
    }
    inputs_[index] = own.view();
  }
  return inputs_;
}

void Session::keep_state() {
  const Description& description = model().description;
  turn_ = 1 - turn_;
  for (size_t index = 0; index < supplied_.size(); ++index) {
    const Port& port = description.inputs[description.given_inputs() + index];
    if (!port.state) continue;
    const ConstView next = output(description.output_named(*port.state).value());
    require(next.shape() == port.shape, "the state `", *port.state, "` has changed its shape");
    convert_elements(next, supplied_[index][turn_].mutable_view());
  }
}

void Session::run(Inputs inputs, bool all_outputs, Observer observer) try {
  for (const Program* size : program_.sizes_) {
    const std::vector<Port>& ports = size->model_.description.inputs;
    const auto fits = [](const ConstView& view, const Port& port) {
      return port.is_supplied() || view.shape() == port.shape;
    };
    if (size != &program_ && (inputs.size() > ports.size() ||
                              !std::equal(inputs.begin(), inputs.end(), ports.begin(), fits))) {
      continue;
    }
    choose(*size);
    break;
  }
  const Description& description = model().description;
  if (current_->has_opaque_) refuse_opaque(model(), all_outputs);
  const bool stops_early = !all_outputs && !description.runs_to_outputs();
  executor_->run(completed(inputs), stops_early ? Until::heads : Until::outputs, observer);
  if (description.epilogue && !stops_early) {
    interpreted_ = interpret(*description.epilogue, graph_outputs());
  }
  keep_state();
} catch (const Invalid& cause) {
  throw Error("input-mismatch"_code, cat("the model cannot run on this input: ", cause.what()),
              "check the input's values");
}

FrameReader Session::reader_for(const Program& size, size_t input) const {
  const auto& [description, graph] = size.model_;
  Port port = description.inputs[input];
  const runtime::Engine* engine = size.engine();
  // With several sizes, the input's own shape has to choose among them.
  const runtime::QuantizedInput* quantized =
      engine != nullptr && program_.smaller_.empty() ? engine->quantized_input() : nullptr;
  if (quantized == nullptr || input != 0 || port.items != 1 || port.levels ||
      port.item_shape() != graph.shape(graph.inputs[0]) ||
      (quantized->is_transposed && port.layout != Layout::nchw)) {
    return {port, graph.type(graph.inputs[input]).dtype};
  }
  const Type& levels = graph.type(quantized->value);
  port.shape = levels.shape;
  if (quantized->is_transposed) port.layout = Layout::nhwc;
  return {port, levels};
}

ConstView Session::prepare(const Frame& frame) {
  choose(program_.sized_for(frame.size()));
  const Port& port = model().description.inputs[0];
  const Type& type = model().graph.type(model().graph.inputs[0]);
  measure(place(frame.size(), port));
  if (take_frame(0, frame)) return {type, nullptr};
  if (!readers_.contains(current_)) readers_.emplace(current_, reader_for(*current_, 0));
  const ConstView values = readers_.at(current_).read(frame, pool()).view();
  return values.type().is_quantized() ? values : ConstView(type, values.data());
}

Findings Session::predict(const Frame& frame, const DecodeOptions& options) {
  if (is_long_line(frame.size(), program_.model().description)) return read_long_line(frame, *this);
  const ConstView input = prepare(frame);
  select(options);
  run(Inputs(&input, 1), false);
  Findings findings = decode(placement_, options);
  complete(frame, options, findings);
  return findings;
}

bool Session::needs_pixels(ImageSize image, const DecodeOptions& options) const {
  return options.then != nullptr || is_long_line(image, program_.model().description);
}

void Session::complete(const Frame& frame, const DecodeOptions& options, Findings& findings) {
  if (is_long_line(frame.size(), program_.model().description)) findings = predict(frame, options);
  if (options.then != nullptr) options.then->read_crops(frame, findings.detections, pool());
}

std::vector<ConstView> Session::results(std::span<const ValueId> ids) const {
  return mapped(ids, [&](ValueId id) { return executor_->result(id); });
}

ConstView Session::output(size_t index) const {
  return model().description.epilogue ? interpreted_[index].view()
                                      : executor_->result(model().graph.outputs[index]);
}

std::vector<ConstView> Session::outputs() const {
  return model().description.epilogue ? views_of(interpreted_) : graph_outputs();
}

std::vector<Tensor> Session::planar_heads() const {
  std::vector<Tensor> planar;
  for (const ConstView& view : heads()) {
    Tensor& head = planar.emplace_back(view);
    if (head.shape().rank() != 4 || model().graph.layout == Layout::nchw) continue;
    head = transposed(head, nhwc_to_nchw());
  }
  return planar;
}

std::vector<Tensor> Session::outputs_to_decode(int32_t item) const {
  const Description& description = model().description;
  std::vector<Tensor> reals;
  if (description.heads_suffice() && !reads_listing(description.decoders)) return reals;
  for (const ConstView& view : outputs()) {
    const std::optional<Quantization>& levels = description.outputs[reals.size()].levels;
    Tensor& real =
        reals.emplace_back(Tensor(view).item(item, description.batch()).converted(DType::float32));
    if (!levels) continue;
    for (float& value : real.mutable_values<float>()) {
      value = (value - static_cast<float>(levels->zero_point)) * levels->scale();
    }
  }
  return reals;
}

Findings Session::decode(const std::optional<Placement>& placement, const DecodeOptions& options,
                         int32_t item) const {
  const Description& description = model().description;
  if (std::optional<Findings> findings = executor_->findings()) {
    narrow(*findings, options, placement);
    return std::move(*findings);
  }
  if (description.decoders.empty()) {
    Findings findings;
    for (const ConstView& output : outputs()) {
      constexpr int64_t few = 8;
      findings.shapes.push_back(output.shape());
      std::vector<float>& values = findings.values.emplace_back();
      if (output.elements() > few || description.batch() > 1) continue;
      const Tensor reals = Tensor(output).converted(DType::float32);
      append(values, reals.values<float>());
    }
    return findings;
  }
  if (ChipHeads* unread = executor_->chip_heads()) {
    return description.decode({unread->views(), {}, Layout::nhwc, placement, true, unread},
                              options);
  }
  std::vector<ConstView> views = heads();
  std::vector<Type> types;
  types.reserve(views.size());
  for (ConstView& view : views) {
    const Type& type =
        types.emplace_back(view.type().with_shape(one_of(description.batch(), view.shape())));
    view = {type, view.data() + item * type.bytes()};
  }
  const std::vector<Tensor> reals = outputs_to_decode(item);
  return description.decode({views, views_of(reals), model().graph.layout, placement}, options);
}

std::deque<Session> parallel_sessions(const Program& program, int threads) {
  const int count = program.sessions_for(threads);
  std::deque<Session> sessions;
  while (std::ssize(sessions) < count) sessions.emplace_back(program, std::max(threads / count, 1));
  return sessions;
}

}  // namespace edgewise
