#include "flow/bench.h"

#include "data/noise.h"

#include <chrono>

namespace edgewise {
namespace {

using Clock = std::chrono::steady_clock;

double milliseconds_since(Clock::time_point start) {
  return std::chrono::duration<double, std::milli>(Clock::now() - start).count();
}

Latency summarize(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  const size_t count = times.size();
  return {(times[(count - 1) / 2] + times[count / 2]) / 2, times[(9 * count - 1) / 10]};
}

Latency measure(int runs, FunctionRef<void()> work) {
  constexpr int warm_up_runs = 2;
  for (int run = 0; run < warm_up_runs; ++run) work();
  std::vector<double> times;
  while (std::ssize(times) < runs) {
    const Clock::time_point start = Clock::now();
    work();
    times.push_back(milliseconds_since(start));
  }
  return summarize(std::move(times));
}

std::vector<LayerTime> profile(const Graph& graph, Runner::Session& session, const Sample& sample,
                               int runs) {
  std::vector<std::vector<double>> times(graph.values.size());
  for (int run = 0; run < runs; ++run) {
    Clock::time_point start = Clock::now();
    session.run(sample.inputs, true, [&](ValueId id, ConstView) {
      times[id].push_back(milliseconds_since(start));
      start = Clock::now();
    });
  }
  const Dataflow flow(graph);
  std::vector<LayerTime> layers;
  for (const Node& last : graph.nodes) {
    if (times[last.output].empty()) continue;
    // A value that was never seen was fused away, and its node's time is in this one's.
    const Node* before = flow.producer(last.inputs[0]);
    const Node& node = before != nullptr && times[before->output].empty() ? *before : last;
    layers.push_back({node.origin.sources.empty() ? "" : node.origin.sources.front(),
                      &node == &last ? operator_label(node.op)
                                     : cat(operator_label(node.op), "+", operator_label(last.op)),
                      graph.shape(node.output),
                      count_macs(node.op, graph.types(node.inputs), graph.type(node.output)),
                      summarize(times[last.output]).median});
  }
  return layers;
}

}  // namespace

BenchResult bench_model(const BenchOptions& options, Reporter& reporter) {
  const Runner runner(ModelFile(options.model, reporter), Stage::compiled);
  const Model& model = runner.model();
  const Sample sample = options.samples.empty()
                            ? noise_for(model)
                            : SampleSet(model, options.samples, reporter).load(0);
  Runner::Session session(runner, options.threads);

  BenchResult result{measure(options.runs, [&] { session.run(sample.inputs, true); }),
                     std::nullopt,
                     options.runs,
                     std::string(runner.engine()->isa()),
                     options.threads,
                     {}};
  if (model.description.classes() > 0) {
    result.decoded = measure(options.runs, [&] {
      session.run(sample.inputs, false);
      session.decode(sample, {});
    });
  }
  if (options.profile) result.layers = profile(model.graph, session, sample, options.runs);
  return result;
}

}  // namespace edgewise
