#include "runtime/engine.h"

#include "runtime/arena.h"

namespace edgewise::runtime {
namespace {

/// The activation that a Conv can apply to each band of its output while that is still in cache.
const Node* fusable_activation(const Graph& graph, const Dataflow& flow, const Node& node) {
  const Node* next = flow.sole_consumer(node.output);
  if (node.as<Conv>() == nullptr || next == nullptr) return nullptr;
  if (next->as<Unary>() != nullptr && !graph.type(node.output).is_quantized()) return next;
  return next->as<Lookup>() != nullptr && graph.constant(next->inputs[1]) != nullptr ? next
                                                                                     : nullptr;
}

}  // namespace

Engine::Engine(Graph graph, const EngineOptions& options)
    : graph_(std::move(graph)), isa_(options.kernels->name) {
  require(graph_.layout == Layout::nhwc, "the graph is not compiled");
  for (const Type& type : graph_.types(graph_.results())) {
    require(!type.is_quantized(), "a result is still quantized");
  }
  schedule(options);
  plan_memory();
}

void Engine::schedule(const EngineOptions& options) {
  const Dataflow flow(graph_);
  std::vector<bool> fused(graph_.values.size());
  for (const Node& node : graph_.nodes) {
    if (fused[node.output]) continue;
    const Node* activation = options.fuse ? fusable_activation(graph_, flow, node) : nullptr;
    Task task{&node, activation != nullptr ? activation->output : node.output, nullptr};
    fused[task.output] = true;
    const Type& type = graph_.type(node.output);
    const bool is_view =
        node.as<Reshape>() != nullptr && type.stored_like(graph_.type(node.inputs[0]));
    if (!is_view && type.elements() > 0) {
      task.step = make_step({graph_, node, *options.kernels, activation});
      scratch_bytes_ =
          std::max(scratch_bytes_, round_up(task.step->scratch_bytes(), buffer_alignment));
    }
    if (std::count(graph_.heads.begin(), graph_.heads.end(), task.output) > 0) {
      tasks_for_heads_ = tasks_.size() + 1;
    }
    tasks_.push_back(std::move(task));
  }
}

void Engine::plan_memory() {
  std::vector<Lifetime> lifetimes(tasks_.size());
  std::vector<Lifetime*> owner(
      graph_.values.size());  // Null for inputs, constants and their views.
  const auto keep = [&](ValueId id, int64_t until) {
    if (owner[id] != nullptr) owner[id]->last = until;
  };
  for (int64_t index = 0; index < std::ssize(tasks_); ++index) {
    const Task& task = tasks_[index];
    for (const ValueId input : task.node->inputs) keep(input, index);
    lifetimes[index] = {task.step ? graph_.type(task.output).bytes() : 0, index, index};
    owner[task.output] = task.step ? &lifetimes[index] : owner[task.node->inputs[0]];
  }
  for (const ValueId id : graph_.results()) keep(id, std::ssize(tasks_));
  ArenaPlan plan = plan_arena(lifetimes);
  offsets_ = std::move(plan.offsets);
  arena_bytes_ = plan.bytes;
}

Context::Context(const Engine& engine, int threads)
    : engine_(engine),
      pool_(threads),
      arena_(engine.arena_bytes_),
      scratch_(engine.scratch_bytes_ * pool_.size()) {
  for (const Value& value : engine.graph_.values) {
    addresses_.push_back(value.constant ? value.constant->view().data() : nullptr);
  }
  for (const Node& node : engine.graph_.nodes) operands_.reserve(node.inputs.size());
}

void Context::run(Inputs inputs, Until until, Observer observer) {
  const Graph& graph = engine_.graph_;
  require(inputs.size() == graph.inputs.size(), "expected ", graph.inputs.size(), " inputs, found ",
          inputs.size());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Type& expected = graph.type(graph.inputs[i]);
    require(inputs[i].type() == expected, "input ", i, " must be ", expected.dtype, expected.shape,
            ", not ", inputs[i].type().dtype, inputs[i].shape());
    addresses_[graph.inputs[i]] = inputs[i].data();
    if (observer) observer(graph.inputs[i], inputs[i]);
  }
  const size_t count = until == Until::heads ? engine_.tasks_for_heads_ : engine_.tasks_.size();
  for (size_t index = 0; index < count; ++index) {
    const Engine::Task& task = engine_.tasks_[index];
    if (task.step) {
      operands_.clear();
      for (const ValueId id : task.node->inputs) operands_.push_back(result(id));
      const View output(graph.type(task.output), arena_.data() + engine_.offsets_[index]);
      task.step->run({operands_, output, pool_, scratch_.data(), engine_.scratch_bytes_});
      addresses_[task.output] = output.data();
    } else {
      addresses_[task.output] = addresses_[task.node->inputs[0]];
    }
    if (observer) observer(task.output, result(task.output));
  }
}

}  // namespace edgewise::runtime
