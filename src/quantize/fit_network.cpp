#include "quantize/fit_network.h"

#include <set>

#include "compile/compile.h"
#include "quantize/node_runner.h"

namespace edgewise {
namespace {

/// Takes all samples through a graph together, node by node, and keeps what is still to be read.
class BatchRun {
 public:
  BatchRun(const Graph& source, std::span<const Sample> samples, ThreadPool& pool)
      : compiled_(compile_traceably(without_tail(source))),
        flow_(compiled_.graph),
        pool_(pool),
        count_(std::ssize(samples)),
        values_(compiled_.graph.values.size()) {
    for (const Sample& sample : samples) {
      for (size_t i = 0; i < sample.inputs.size(); ++i) {
        values_[compiled_.graph.inputs[i]].push_back(sample.inputs[i]);
      }
    }
  }

  /// Runs up to the convolution that gives this value of the source graph, and gives that node.
  const Node& run_up_to(ValueId id) {
    while (compiled_.graph.nodes[next_].output != compiled_.holders[id]) step();
    return compiled_.graph.nodes[next_];
  }

  void step() {
    const Node& node = compiled_.graph.nodes[next_++];
    const NodeRunner runner(compiled_.graph, node);
    values_[node.output].assign(count_, Tensor(Type{}));
    pool_.for_each(count_, [&](int64_t sample, int) {
      values_[node.output][sample] = runner([&](ValueId id) { return values_[id][sample]; });
      for (const ValueId id : node.inputs) {
        if (compiled_.graph.constant(id) == nullptr && flow_.consumers(id).back() == &node) {
          values_[id][sample] = Tensor(Type{});
        }
      }
    });
  }

  const std::vector<Tensor>& of(ValueId compiled) const { return values_[compiled]; }
  Graph& graph() { return compiled_.graph; }

 private:
  Compilation compiled_;
  Dataflow flow_;
  ThreadPool& pool_;
  int64_t count_;
  std::vector<std::vector<Tensor>> values_;
  size_t next_ = 0;
};

/// In values of their own, since another layer may share the old ones.
void replace_filters(Graph& graph, ValueId output, const IntegerFilters& filters) {
  Node& conv =
      *std::ranges::find_if(graph.nodes, [&](const Node& node) { return node.output == output; });
  for (const auto& [index, tensor] : {std::pair{1, &filters.weights}, {2, &filters.bias}}) {
    conv.inputs[index] = static_cast<ValueId>(graph.values.size());
    graph.values.push_back({{}, tensor->type(), *tensor, {}, {}});
  }
}

}  // namespace

int64_t fitting_bytes(const Graph& real) {
  const Graph graph = without_tail(real);
  const Dataflow flow(graph);
  int64_t live = 0;
  for (const Type& type : graph.types(graph.inputs)) live += type.bytes();
  int64_t most = std::max<int64_t>(live, 1);
  for (const Node& node : graph.nodes) {
    live += graph.type(node.output).bytes();
    most = std::max(most, live);
    for (const ValueId id : std::set(node.inputs.begin(), node.inputs.end())) {
      if (graph.constant(id) == nullptr && flow.consumers(id).back() == &node) {
        live -= graph.type(id).bytes();
      }
    }
  }
  return most + most / 4;
}

Graph fit_network(const Graph& real, Graph quantized, const SampleSet& samples,
                  const FitMethod& method, int threads, Reporter& reporter) {
  ThreadPool pool(threads);
  std::vector<Sample> loaded(samples.size());
  pool.for_each(std::ssize(loaded),
                [&](size_t index, int) { loaded[index].inputs = samples.load(index).inputs; });
  BatchRun reference(real, loaded, pool);
  BatchRun run(quantized, loaded, pool);
  loaded.clear();

  const Dataflow flow(real);
  const std::vector<const Node*> twins = counterparts(real, quantized);
  for (size_t index = 0; index < twins.size(); ++index) {
    const Node& node = real.nodes[index];
    const Node& twin = *twins[index];
    if (node.as<Conv>() != nullptr && quantized.type(twin.inputs[1]).is_quantized()) {
      const Node& real_conv = reference.run_up_to(node.output);
      const std::vector<Tensor> real_inputs = reference.of(real_conv.inputs[0]);
      reference.step();
      const Node& conv = run.run_up_to(twin.output);
      const Node* reader = flow.sole_consumer(node.output);
      const IntegerFilters filters = fit_layer(
          {*node.as<Conv>(), *real.constant(node.inputs[1]), *real.constant(node.inputs[2]),
           quantized.type(twin.inputs[0]), quantized.type(twin.inputs[1]),
           quantized.type(twin.output), reader != nullptr ? reader->as<Unary>() : nullptr,
           static_cast<double>(index) < method.reach * static_cast<double>(twins.size())},
          {run.of(conv.inputs[0]), real_inputs, reference.of(real_conv.output)}, method, pool);
      replace_filters(run.graph(), conv.output, filters);
      replace_filters(quantized, twin.output, filters);
    }
    reporter.progress("fitting layers", index + 1, twins.size());
  }
  return pruned(std::move(quantized));
}

}  // namespace edgewise
