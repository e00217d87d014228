#include "quantize/judge.h"

#include <cmath>
#include <numeric>

#include "base/per_thread.h"
#include "compile/compile.h"
#include "runtime/engine.h"
#include "tasks/detect/head_errors.h"

namespace edgewise {
namespace {

/// Only their differences matter, so both are taken from their means.
void compare_best_classes(std::span<const float> found, std::span<const float> expected,
                          bool are_logits, Difference& difference) {
  constexpr size_t most = 10;
  std::vector<size_t> best(expected.size());
  std::iota(best.begin(), best.end(), 0);
  const auto kept = static_cast<ptrdiff_t>(std::min(best.size(), most));
  std::ranges::partial_sort(best, best.begin() + kept, {}, [&](size_t index) {
    return std::pair(-std::fmax(expected[index], -HUGE_VALF), index);
  });
  best.resize(kept);
  const auto centred = [&](std::span<const float> values) {
    std::vector<float> logits;
    logits.reserve(best.size());
    for (const size_t index : best) {
      logits.push_back(are_logits ? values[index]
                                  : static_cast<float>(std::log(values[index] + 1e-4)));
    }
    const float mean =
        std::accumulate(logits.begin(), logits.end(), 0.0F) / static_cast<float>(logits.size());
    for (float& logit : logits) logit -= mean;
    return logits;
  };
  difference.add(centred(found), centred(expected));
  if (!are_logits) return;
  // Without a softmax the row may as well be a regression, so all of it counts as much again.
  const double weight =
      std::sqrt(static_cast<double>(best.size()) / static_cast<double>(expected.size()));
  for (size_t i = 0; i < expected.size(); ++i) {
    difference.add(weight * found[i], weight * expected[i]);
  }
}

std::vector<Tensor> item_of(std::span<const Tensor> tensors, int32_t item, int32_t count) {
  std::vector<Tensor> items;
  items.reserve(tensors.size());
  for (const Tensor& tensor : tensors) items.push_back(tensor.item(item, count));
  return items;
}

}  // namespace

Judge::Judge(const Model& model) : description_(model.description) {
  const Graph& graph = model.graph;
  if (description_.detector) {
    parts_ = head_parts(*description_.detector);
    return;
  }
  for (size_t index = 0; index < graph.outputs.size(); ++index) {
    parts_.push_back(description_.epilogue ? description_.epilogue->inputs[index]
                                           : description_.outputs[index].name);
  }
  ranks_classes_ = description_.classifier && description_.class_scores() > 1 &&
                   !description_.epilogue && graph.type(graph.outputs[0]).is_real();
}

Graph Judge::judged_part(Graph graph) const {
  if (description_.detector) graph.outputs.clear();
  const std::vector<bool> needed = needed_for(graph, graph.results());
  std::erase_if(graph.nodes, [&](const Node& node) { return !needed[node.output]; });
  return graph;
}

void Judge::compare(std::span<const Tensor> found, std::span<const Tensor> expected,
                    std::span<Difference> parts) const {
  const int32_t items = description_.detector || ranks_classes_ ? description_.batch() : 1;
  for (int32_t item = 0; item < items; ++item) {
    const std::vector<Tensor> ours = item_of(found, item, items);
    const std::vector<Tensor> theirs = item_of(expected, item, items);
    if (description_.detector) {
      compare_heads(*description_.detector, ours, theirs, parts);
    } else if (ranks_classes_) {
      compare_best_classes(ours[0].values<float>(), theirs[0].values<float>(),
                           description_.classifier->gives_logits, parts[0]);
    } else {
      for (size_t i = 0; i < parts.size(); ++i) {
        parts[i].add(ours[i].converted(DType::float32).values<float>(),
                     theirs[i].converted(DType::float32).values<float>());
      }
    }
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
  std::vector<Difference> total(judge_.parts().size());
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
