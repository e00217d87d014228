#include "quantize/calibrate.h"

#include "base/per_thread.h"
#include "compile/compile.h"
#include "quantize/node_runner.h"
#include "quantize/ranges.h"
#include "runtime/engine.h"

namespace edgewise {
namespace {

/// For each value, the preprocessing of the image input that it only rearranges, or null.
std::vector<const Preprocessing*> preprocessings_behind(const Graph& graph,
                                                        const SampleSet& samples) {
  std::vector<const Preprocessing*> preprocessings(graph.values.size());
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    preprocessings[graph.inputs[i]] = samples.preprocessing_used(i);
  }
  for (const Node& node : graph.nodes) {
    const Preprocessing* first = preprocessings[node.inputs[0]];
    const bool same =
        std::ranges::all_of(node.inputs, [&](ValueId id) { return preprocessings[id] == first; });
    if (same && traits_of(node.op).moves_data && node.as<Pad>() == nullptr) {
      preprocessings[node.output] = first;
    }
  }
  return preprocessings;
}

Quantization choose(const ScaleGroup& group, const Histogram& histogram,
                    std::span<const Preprocessing* const> preprocessings, const RangeRule& rule,
                    bool symmetric) {
  const Preprocessing* preprocessing =
      group.observed.size() == 1 ? preprocessings[group.observed[0]] : nullptr;
  // Images have only 256 levels, so clipping them gains nothing.
  if (preprocessing != nullptr) return covering(preprocessing->range(), symmetric);
  if (group.must_not_clip || rule.method == RangeMethod::max) {
    return covering({histogram.min(), histogram.max()}, symmetric);
  }
  if (rule.method == RangeMethod::percentile) {
    return covering(percentile_range(histogram, rule.percentile), symmetric);
  }
  if (rule.method == RangeMethod::kl) return covering(entropy_range(histogram), symmetric);
  return least_error(histogram, group.consumer, symmetric);
}

[[noreturn]] void fail_not_finite(const Graph& graph, ValueId id, const Sample& sample) {
  const Node* producer = Dataflow(graph).producer(id);
  throw Error(
      "not-finite"_code,
      cat("the tensor `", graph.values[id].name, "` holds NaN or infinity for `", sample.name, "`"),
      "check the calibration data and the preprocessing",
      producer != nullptr ? producer->origin.sources : std::vector<std::string>{});
}

}  // namespace

void calibrate(Plan& plan, const Graph& graph, const SampleSet& samples, const RangeRule& rule,
               int threads, Reporter& reporter) {
  Compilation compiled = compile_traceably(without_tail(graph));
  struct Watch {
    size_t group;
    ValueId source;
  };
  // One compiled value may hold several source values, such as a tensor and its transpose.
  std::vector<std::vector<Watch>> watches(compiled.graph.values.size());
  for (size_t group = 0; group < plan.groups.size(); ++group) {
    for (const ValueId id : plan.groups[group].observed) {
      watches[compiled.holders[id]].push_back({group, id});
    }
  }
  const runtime::Engine engine(std::move(compiled.graph), {.fuse = false});

  // The threads share them, or a long model on many cores would need gigabytes for each core.
  std::vector<Histogram> histograms(plan.groups.size());
  std::vector<std::mutex> mutexes(histograms.size());
  PerThread<runtime::Context> contexts(threads);
  for_each_sample(
      samples, threads, "calibrating", reporter, [&](size_t, const Sample& sample, int thread) {
        runtime::Context& context = contexts.of(thread, engine, 1);
        context.run(views_of(sample.inputs), Until::outputs, [&](ValueId id, ConstView value) {
          const std::span values(value.as<float>(), static_cast<size_t>(value.elements()));
          for (const auto& [group, source] : watches[id]) {
            const std::lock_guard lock(mutexes[group]);
            if (!histograms[group].add(values)) fail_not_finite(graph, source, sample);
          }
        });
      });

  const std::vector<const Preprocessing*> preprocessings = preprocessings_behind(graph, samples);
  ThreadPool(threads).for_each(std::ssize(plan.groups), [&](int64_t index, int) {
    ScaleGroup& group = plan.groups[index];
    if (!group.quantization.scales.empty()) return;
    const Histogram& all = histograms[index];
    group.extent = {all.min(), all.max()};
    group.quantization =
        choose(group, all, preprocessings, rule, plan.scheme.symmetric_activations);
  });
}

std::vector<std::vector<float>> channel_peaks(const Graph& graph, std::span<const ValueId> maps,
                                              const SampleSet& samples, int threads) {
  constexpr float headroom = 1.25F;
  const runtime::Engine engine(compile(subgraph(graph, graph.inputs, maps)));
  runtime::Context context(engine, threads);
  auto all = mapped(maps, [&](ValueId id) { return std::vector<float>(graph.shape(id)[1]); });
  for (size_t index = 0; index < samples.size(); ++index) {
    const Sample sample = samples.load(index);
    context.run(views_of(sample.inputs));
    for (size_t i = 0; i < all.size(); ++i) {
      const ConstView map = context.result(engine.graph().outputs[i]);
      const auto [items, channels, area] = AroundAxis(map.shape(), 1);
      for (int64_t plane = 0; plane < items * channels; ++plane) {
        float& peak = all[i][plane % channels];
        for (const float x : std::span(map.as<float>() + plane * area, area)) {
          peak = std::max(peak, headroom * std::abs(x));
        }
      }
    }
  }
  // A channel that was quiet on these samples may wake on others.
  for (std::vector<float>& peaks : all) {
    const float least = std::max(std::ranges::max(peaks) / 256, 1e-6F);
    for (float& peak : peaks) peak = std::max(peak, least);
  }
  return all;
}

}  // namespace edgewise
