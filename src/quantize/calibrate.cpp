#include "quantize/calibrate.h"

#include "compile/compile.h"
#include "quantize/ranges.h"
#include "runtime/engine.h"

namespace edgewise {
namespace {

/// All that a recipe can produce. Pictures have only 256 levels, so clipping them gains nothing.
Range range_of(const Recipe& recipe) {
  Range range;
  for (int channel = 0; channel < recipe.channels(); ++channel) {
    for (const float pixel : {0.0F, 255.0F}) {
      range.low = std::min(range.low, recipe.normalize(pixel, channel));
      range.high = std::max(range.high, recipe.normalize(pixel, channel));
    }
  }
  return range;
}

/// Null unless the group holds just one picture input.
const Recipe* recipe_behind(const ScaleGroup& group, const Graph& graph, const SampleSet& samples) {
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    if (group.observed == std::vector{graph.inputs[i]}) return samples.recipe_used(i);
  }
  return nullptr;
}

[[noreturn]] void fail_not_finite(const Graph& graph, ValueId id, const Sample& sample) {
  const Node* producer = Dataflow(graph).producer(id);
  throw Error(
      code::not_finite,
      cat("the tensor `", graph.values[id].name, "` holds NaN or infinity for `", sample.name, "`"),
      "check the calibration data and the preprocessing",
      producer != nullptr ? producer->origin.sources : std::vector<std::string>{});
}

}  // namespace

std::vector<size_t> calibrate(Plan& plan, const Graph& graph, const SampleSet& samples, int threads,
                              Reporter& reporter) {
  Compilation compiled = compile_traceably(graph);
  struct Watch {
    size_t group;
    ValueId source;
  };
  std::vector<std::optional<Watch>> watches(compiled.graph.values.size());
  for (size_t group = 0; group < plan.groups.size(); ++group) {
    for (const ValueId id : plan.groups[group].observed) {
      watches[compiled.holders[id]] = {group, id};
    }
  }
  const runtime::Engine engine(std::move(compiled.graph), {.fuse = false});

  struct Worker {
    runtime::Context context;
    std::vector<Histogram> histograms;

    Worker(const runtime::Engine& engine, size_t groups) : context(engine, 1), histograms(groups) {}
  };
  std::vector<std::optional<Worker>> workers(threads);
  std::vector<size_t> used = for_each_sample(
      samples, threads, "calibrating", reporter, [&](size_t, const Sample& sample, int thread) {
        Worker& worker = workers[thread] ? *workers[thread]
                                         : workers[thread].emplace(engine, plan.groups.size());
        worker.context.run(
            views_of(sample.inputs), runtime::Until::outputs, [&](ValueId id, ConstView value) {
              const auto& watch = watches[id];
              if (watch && !worker.histograms[watch->group].add(
                               {value.as<float>(), static_cast<size_t>(value.elements())})) {
                fail_not_finite(graph, watch->source, sample);
              }
            });
      });

  for (size_t index = 0; index < plan.groups.size(); ++index) {
    ScaleGroup& group = plan.groups[index];
    Histogram all;
    for (std::optional<Worker>& worker : workers) {
      if (worker) all.merge(std::move(worker->histograms[index]));
    }
    const Recipe* recipe = recipe_behind(group, graph, samples);
    group.quantization =
        recipe != nullptr ? covering(range_of(*recipe)) : least_error(all, group.consumer);
  }
  return used;
}

}  // namespace edgewise
