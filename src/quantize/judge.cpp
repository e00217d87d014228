#include "quantize/judge.h"

#include "base/per_thread.h"
#include "compile/compile.h"
#include "runtime/engine.h"

namespace edgewise {
namespace {

std::vector<Tensor> item_of(std::span<const Tensor> tensors, int32_t item, int32_t count) {
  return mapped(tensors, [&](const Tensor& tensor) { return tensor.item(item, count); });
}

void compare_each(std::span<const Tensor> found, std::span<const Tensor> expected,
                  std::span<Difference> sums) {
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i].add(found[i].converted(DType::float32).values<float>(),
                expected[i].converted(DType::float32).values<float>());
  }
}

}  // namespace

Judge::Judge(const Model& model)
    : heads_suffice(model.description.heads_suffice()), compare_item(compare_each) {
  const auto& epilogue = model.description.epilogue;
  for (size_t index = 0; index < model.graph.outputs.size(); ++index) {
    parts.push_back(epilogue ? epilogue->inputs[index] : model.description.outputs[index].name);
  }
}

Graph Judge::judged_part(Graph graph) const {
  if (heads_suffice) graph.outputs.clear();
  const std::vector<bool> needed = needed_for(graph, graph.results());
  std::erase_if(graph.nodes, [&](const Node& node) { return !needed[node.output]; });
  return graph;
}

void Judge::compare(std::span<const Tensor> found, std::span<const Tensor> expected,
                    std::span<Difference> sums) const {
  for (int32_t item = 0; item < items; ++item) {
    compare_item(item_of(found, item, items), item_of(expected, item, items), sums);
  }
}

Trial::Trial(const Judge& judge, const Graph& real, SampleSet samples, int threads)
    : judge_(judge), samples_(std::move(samples)), threads_(threads), expected_(samples_.size()) {
  run(real,
      [&](size_t index, std::vector<Tensor>&& results) { expected_[index] = std::move(results); });
}

void Trial::run(const Graph& graph, FunctionRef<void(size_t, std::vector<Tensor>&&)> visit) const {
  const runtime::Engine engine(compile(judge_.judged_part(graph)));
  PerThread<runtime::Context> contexts(threads_);
  ThreadPool(threads_).for_each(std::ssize(expected_), [&](int64_t index, int thread) {
    runtime::Context& context = contexts.of(thread, engine, 1);
    const Sample sample = samples_.load(index);
    context.run(views_of(sample.inputs));
    std::vector<Tensor> results;
    for (const ValueId id : engine.graph().results()) results.emplace_back(context.result(id));
    visit(index, std::move(results));
  });
}

std::vector<Difference> Trial::differences(const Graph& graph) const {
  std::vector<Difference> total(judge_.parts.size());
  std::vector<std::vector<Difference>> each(expected_.size(), total);
  run(graph, [&](size_t index, const std::vector<Tensor>& results) {
    judge_.compare(results, expected_[index], each[index]);
  });
  for (const std::vector<Difference>& one : each) {
    for (size_t part = 0; part < total.size(); ++part) total[part].merge(one[part]);
  }
  return total;
}

}  // namespace edgewise
