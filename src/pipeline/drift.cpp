#include "pipeline/drift.h"

#include "base/per_thread.h"
#include "base/thread_pool.h"
#include "tasks/list.h"

namespace edgewise {
namespace {

size_t affordable_for_drift(const Model& model) {
  const Graph& graph = model.graph;
  // Rare flips show only on many samples.
  const int64_t most_work =
      (task_of(model.description).tolerance.noticed < 0.25 ? 150 : 30) * int64_t{1'000'000'000};
  constexpr int64_t work_per_element = 1000;  // It bounds the memory of maps too.
  constexpr int64_t most_samples = 1024;
  const int64_t work =
      cost_of(graph).macs + work_per_element * graph.type(graph.inputs[0]).elements();
  return std::min(most_work / std::max<int64_t>(work, 1), most_samples);
}

Findings above_score(Findings findings, float floor) {
  std::erase_if(findings.detections, [&](const Detection& one) { return one.score <= floor; });
  return findings;
}

}  // namespace

DriftCount::DriftCount(const Description& model, size_t samples)
    : task_(task_of(model)), counts_(samples) {
  Reporter unheard;
  board_ = task_.scoreboard(model, {}, unheard);
  board_->is_against_float = true;
  board_->resize(samples);
}

DecodeOptions DriftCount::decoding(const Description& model) {
  return task_of(model).scoring({.masks = false});
}

void DriftCount::add(size_t index, const Findings& found, const Findings& expected) {
  board_->add(index, found, task_.as_truth(expected));
  // Apart, so that a result whose score merely crosses a threshold is not lost.
  counts_[index] = task_.found_again(above_score(expected, 0.3F), above_score(found, 0.2F));
}

std::optional<Drift> DriftCount::result() const {
  const Metrics metrics = board_->metrics(counts_.size(), counts_.size());
  if (metrics.empty()) return std::nullopt;
  Drift drift{metrics.front().second, counts_.size()};
  for (const auto& [results, again] : counts_) {
    drift.results += results;
    drift.found_again += again;
  }
  return drift;
}

DriftMeter::DriftMeter(const Model& real, const SampleSet& all, const SampleSet& held_out,
                       int threads)
    : description_(real.description),
      samples_(affordable_for_drift(real) > held_out.size() ? all.spread(affordable_for_drift(real))
                                                            : held_out),
      threads_(threads),
      expected_(samples_.size()) {
  run(real.graph,
      [&](size_t index, Findings&& findings) { expected_[index] = std::move(findings); });
}

void DriftMeter::run(const Graph& graph, FunctionRef<void(size_t, Findings&&)> visit) const {
  const Runner runner({description_, graph}, Stage::optimized);
  PerThread<Session> sessions(threads_);
  ThreadPool(threads_).for_each(std::ssize(expected_), [&](int64_t index, int thread) {
    Session& session = sessions.of(thread, runner, 1);
    session.run(samples_.load(index).inputs, false);
    visit(index, session.decode({}, DriftCount::decoding(description_)));
  });
}

std::optional<Drift> DriftMeter::of(const Graph& graph) const {
  DriftCount count(description_, expected_.size());
  run(graph,
      [&](size_t index, const Findings& found) { count.add(index, found, expected_[index]); });
  return count.result();
}

std::string sentence_for(const Drift& drift, const Task& task) {
  return cat("On ", counted(drift.samples, "calibration sample"), ", the quantized model ",
             task.in_words(drift), ".");
}

}  // namespace edgewise
