#include "runtime/engine.h"

#include <cstring>

#include "runtime/attention.h"

namespace edgewise::runtime {
namespace {

std::optional<QuantizedInput> find_quantized_input(const Graph& graph) {
  if (graph.inputs.empty() || graph.type(graph.inputs[0]).dtype != DType::float32) return {};
  const Dataflow flow(graph);
  const Node* quantizer = flow.sole_consumer(graph.inputs[0]);
  if (quantizer == nullptr || !quantizer->is(UnaryFunction::identity) ||
      graph.type(quantizer->output).dtype != DType::uint8) {
    return {};
  }
  const Node* next = flow.sole_consumer(quantizer->output);
  const auto* transpose = next != nullptr ? next->as<Transpose>() : nullptr;
  const bool is_transposed = transpose != nullptr && transpose->order == nchw_to_nhwc();
  return QuantizedInput{(is_transposed ? next : quantizer)->output, quantizer->output,
                        is_transposed};
}

}  // namespace

Engine::Engine(Graph graph, const EngineOptions& options)
    : graph_(std::move(graph)), options_(options) {
  require(graph_.layout == Layout::nhwc, "the graph is not compiled");
  for (const Type& type : graph_.types(graph_.results())) {
    require(!type.is_quantized(), "a result is still quantized");
  }
  launches_ = schedule(graph_, options.fuse);
  if (options.fuse) launches_ = join_attention(graph_, std::move(launches_), options_.band_bytes);
  memory_ = place_values(graph_, launches_, options.fuse);
  make_steps();
  heads_need_ = needed_for(graph_, graph_.heads);
  const auto input = options.fuse ? find_quantized_input(graph_) : std::nullopt;
  if (input && std::ranges::count(launches_, input->on_the_way, &Launch::output) > 0 &&
      memory_.pitches[input->value] == dense_pitch(graph_.type(input->value))) {
    quantized_input_ = input;
  }
}

void Engine::make_steps() {
  // Weights are let go as soon as they are packed, so that memory never holds them all twice.
  std::vector<int> readers(graph_.values.size());
  for (const ValueId id : graph_.results()) ++readers[id];
  for (const Node& node : graph_.nodes) {
    for (const ValueId id : node.inputs) ++readers[id];
  }
  for (const Launch& launch : launches_) {
    const bool is_idle = memory_.is_idle[steps_.size()];
    std::unique_ptr<Step>& step = steps_.emplace_back();
    if (is_idle) continue;
    const Node& node = *launch.node;
    const kernels::KernelSet& kernels = *options_.kernels;
    step =
        launch.parts.empty()
            ? make_step({graph_, node, kernels, launch.fused, memory_.pitches, options_.winograd})
            : make_attention_step(graph_, launch, kernels, options_.band_bytes);
    scratch_bytes_ = std::max(scratch_bytes_, round_up(step->scratch_bytes(), buffer_alignment));
    if (node.as<Conv>() != nullptr && --readers[node.inputs[1]] == 0) {
      graph_.values[node.inputs[1]].constant.reset();
    }
  }
}

Context::Context(const Engine& engine, int threads)
    : engine_(engine),
      pool_(threads),
      arena_(engine.arena_bytes()),
      scratch_(engine.scratch_bytes_ * pool_.size()) {
  for (const Value& value : engine.graph_.values) {
    bases_.push_back(value.constant ? value.constant->view().data() : nullptr);
  }
  for (const Launch& launch : engine.launches_) operands_.reserve(launch.inputs.size());
}

ConstView Context::result(ValueId id) const {
  const auto [base, offset] = engine_.memory_.places[id];
  return {engine_.graph_.type(id), (base == Place::arena ? arena_.data() : bases_[base]) + offset};
}

void Context::bind(Inputs inputs) {
  const Graph& graph = engine_.graph_;
  require(inputs.size() == graph.inputs.size(), "expected ", graph.inputs.size(), " inputs, found ",
          inputs.size());
  const QuantizedInput* quantized = engine_.quantized_input();
  const bool is_quantized =
      quantized != nullptr && inputs[0].type() == graph.type(quantized->value);
  levels_ = is_quantized ? inputs[0].data() : nullptr;
  for (size_t i = is_quantized ? 1 : 0; i < inputs.size(); ++i) {
    const Type& expected = graph.type(graph.inputs[i]);
    require(inputs[i].type() == expected, "input ", i, " must be ", expected.dtype, expected.shape,
            ", not ", inputs[i].type().dtype, inputs[i].shape());
    bases_[graph.inputs[i]] = inputs[i].data();
  }
}

void Context::run_launch(size_t index) {
  const Step* step = engine_.steps_[index].get();
  if (step == nullptr) return;
  const Launch& launch = engine_.launches_[index];
  const View output(engine_.graph_.type(launch.output),
                    arena_.data() + engine_.memory_.places[launch.output].offset);
  if (const QuantizedInput* given = engine_.quantized_input(); levels_ != nullptr) {
    if (launch.output == given->value) std::memcpy(output.data(), levels_, output.type().bytes());
    if (launch.output == given->value || launch.output == given->on_the_way) return;
  }
  operands_.clear();
  for (const ValueId id : launch.inputs) operands_.push_back(result(id));
  step->run({operands_, output, pool_, scratch_.data(), engine_.scratch_bytes_});
}

void Context::run(Inputs inputs, Until until, Observer observer) {
  require(!observer || !engine_.options_.fuse, "a fused engine's values cannot be observed");
  bind(inputs);
  for (const ValueId id : engine_.graph_.inputs) {
    if (observer) observer(id, result(id));
  }
  for (size_t index = 0; index < engine_.launches_.size(); ++index) {
    const ValueId id = engine_.launches_[index].output;
    if (until == Until::heads && !engine_.heads_need_[id]) continue;
    run_launch(index);
    if (observer) observer(id, result(id));
  }
}

void Context::run_stepwise(Inputs inputs, FunctionRef<void(size_t)> after) {
  bind(inputs);
  for (size_t index = 0; index < engine_.launches_.size(); ++index) {
    run_launch(index);
    after(index);
  }
}

}  // namespace edgewise::runtime
