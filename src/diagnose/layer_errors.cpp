#include "diagnose/layer_errors.h"

#include <map>
#include <utility>

#include "compile/compile.h"
#include "quantize/node_runner.h"
#include "runtime/engine.h"

namespace edgewise {
namespace {

/// Runs a graph, and shows each of some of its values as the graph itself shapes them.
class Observed {
 public:
  Observed(const Graph& graph, std::span<const ValueId> ids, int threads)
      : compiled_(compile_traceably(without_tail(graph))),
        engine_(compiled_.graph, {.fuse = false}),
        context_(engine_, threads) {
    for (size_t index = 0; index < ids.size(); ++index) {
      watches_.emplace(compiled_.holders[ids[index]], index);
    }
  }

  void run(const Sample& sample, FunctionRef<void(size_t index, const Tensor&)> visit) {
    context_.run(views_of(sample.inputs), runtime::Until::outputs,
                 [&](ValueId id, ConstView value) {
                   for (auto [watch, end] = watches_.equal_range(id); watch != end; ++watch) {
                     visit(watch->second, dequantized(Tensor(value)));
                   }
                 });
  }

 private:
  Compilation compiled_;
  runtime::Engine engine_;
  runtime::Context context_;
  std::multimap<ValueId, size_t> watches_;
};

/// For each of `ids` in the float graph. Both graphs store their values in the same order of axes.
std::vector<Difference> accumulated_errors(const Graph& real, const Graph& quantized,
                                           std::span<const ValueId> ids, const SampleSet& samples,
                                           int threads) {
  std::vector<ValueId> twin_of(real.values.size());
  for (size_t i = 0; i < real.inputs.size(); ++i) twin_of[real.inputs[i]] = quantized.inputs[i];
  const std::vector<const Node*> twins = counterparts(real, quantized);
  for (size_t i = 0; i < twins.size(); ++i) twin_of[real.nodes[i].output] = twins[i]->output;
  std::vector<ValueId> twin_ids;
  twin_ids.reserve(ids.size());
  for (const ValueId id : ids) twin_ids.push_back(twin_of[id]);

  Observed expected(real, ids, threads);
  Observed found(quantized, twin_ids, threads);
  std::vector<Difference> differences(ids.size());
  for (size_t index = 0; index < samples.size(); ++index) {
    const Sample sample = samples.load(index);
    std::vector<std::optional<Tensor>> reals(ids.size());
    expected.run(sample, [&](size_t i, const Tensor& value) { reals[i] = value; });
    found.run(sample, [&](size_t i, const Tensor& value) {
      differences[i].add(value.values<float>(), reals[i]->values<float>());
    });
  }
  return differences;
}

double distortion_from(const std::optional<Harm>& harm) {
  return harm ? distortion_of(harm->results) : 0;
}

}  // namespace

double LayerError::distortion() const {
  return distortion_from(weights) + distortion_from(activations);
}

std::vector<LayerError> measure_layers(const Judge& judge, const Graph& real,
                                       const Graph& quantized, const SampleSet& samples,
                                       int threads, Reporter& reporter) {
  const Dataflow flow(real);
  std::vector<LayerError> layers;
  std::vector<ValueId> seen;
  std::optional<ValueId> last;
  for (Harm& harm :
       measure_harms(judge, real, rounding_sites(real, quantized), samples, threads, reporter)) {
    const RoundingSite site = harm.site;
    if (std::exchange(last, site.value) != site.value) {
      LayerError& layer = layers.emplace_back();
      layer.tensor = name_for_flag(real, flow, {site.value, false, {}, site.seen});
      const Node* node = flow.producer(site.value);
      const bool has_name = node != nullptr && !node->origin.sources.empty();
      layer.node = has_name ? node->origin.sources.front() : layer.tensor;
      layer.op = node != nullptr ? operator_label(node->op) : "input";
      seen.push_back(site.seen);
    }
    (site.weights ? layers.back().weights : layers.back().activations) = std::move(harm);
  }
  const std::vector<Difference> errors =
      accumulated_errors(real, quantized, seen, samples, threads);
  for (size_t i = 0; i < layers.size(); ++i) layers[i].accumulated = errors[i];
  std::stable_sort(layers.begin(), layers.end(), [](const LayerError& a, const LayerError& b) {
    return a.distortion() > b.distortion();
  });
  return layers;
}

}  // namespace edgewise
