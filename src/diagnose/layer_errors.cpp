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
    context_.run(views_of(sample.inputs), Until::outputs, [&](ValueId id, ConstView value) {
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
std::vector<Trace> trace_values(const Graph& real, const Graph& quantized,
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
  std::vector<Trace> traces(ids.size());
  for (size_t index = 0; index < samples.size(); ++index) {
    const Sample sample = samples.load(index);
    std::vector<std::optional<Tensor>> reals(ids.size());
    expected.run(sample, [&](size_t i, const Tensor& value) { reals[i] = value; });
    found.run(sample, [&](size_t i, const Tensor& value) {
      auto& [nodes, difference, seen, type] = traces[i];
      difference.add(value.values<float>(), reals[i]->values<float>());
      for (const float x : reals[i]->values<float>()) {
        seen = {std::min(seen.low, x), std::max(seen.high, x)};
      }
      type = quantized.type(twin_ids[i]);
    });
  }
  return traces;
}

/// The user knows a gain by its activation.
const Node& as_known(const Node& node, const Dataflow& flow) {
  return node.as<Gain>() != nullptr ? *flow.producer(node.inputs[0]) : node;
}

double distortion_from(const std::optional<Impact>& impact) {
  return impact ? distortion_of(impact->results) : 0;
}

}  // namespace

double LayerError::distortion() const {
  return distortion_from(weights) + distortion_from(activations);
}

std::vector<Trace> trace_layers(const Graph& real, const Graph& quantized, const SampleSet& samples,
                                int threads) {
  const std::vector<const Node*> twins = counterparts(real, quantized);
  const Dataflow flow(real);
  std::vector<ValueId> ids;
  for (size_t i = 0; i < twins.size(); ++i) {
    const Node& node = real.nodes[i];
    // What only an activation reads is clipped on purpose, where that is flat.
    const Node* reader = flow.sole_consumer(node.output);
    const bool is_activated =
        reader != nullptr && reader->as<Unary>() != nullptr &&
        real.device(*reader) == Device::npu &&
        quantized.type(twins[reader - real.nodes.data()]->output).is_quantized();
    if (quantized.type(twins[i]->output).is_quantized() && real.device(node) == Device::npu &&
        !keeps_scale(node.op) && !is_activated) {
      ids.push_back(node.output);
    }
  }
  std::vector<Trace> traces = trace_values(real, quantized, ids, samples, threads);
  for (size_t i = 0; i < ids.size(); ++i) {
    const Node& node = *flow.producer(ids[i]);
    const Node* layer = flow.producer(as_known(node, flow).inputs[0]);
    if (layer != nullptr && !std::binary_search(ids.begin(), ids.end(), layer->output) &&
        traits_of(layer->op).integer_sums) {
      traces[i].nodes = layer->origin.sources;
    }
    traces[i].nodes.insert(traces[i].nodes.end(), node.origin.sources.begin(),
                           node.origin.sources.end());
  }
  return traces;
}

std::vector<LayerError> measure_layers(const Judge& judge, const Graph& real,
                                       const Graph& quantized, const SampleSet& samples,
                                       size_t most_runs, int threads, Reporter& reporter) {
  const Dataflow flow(real);
  std::vector<LayerError> layers;
  std::vector<ValueId> seen;
  std::optional<ValueId> last;
  for (Impact& impact : measure_impacts(judge, real, rounding_sites(real, quantized), samples,
                                        threads, reporter, most_runs)) {
    const RoundingSite site = impact.site;
    if (std::exchange(last, site.value) != site.value) {
      LayerError& layer = layers.emplace_back();
      layer.tensor = name_for_flag(real, flow, {site.value, false, {}, site.seen});
      const Node* node = flow.producer(site.value);
      const bool has_name = node != nullptr && !node->origin.sources.empty();
      layer.node = has_name ? node->origin.sources.front() : layer.tensor;
      layer.op = node != nullptr ? operator_label(as_known(*node, flow).op) : "input";
      seen.push_back(site.seen);
    }
    (site.weights ? layers.back().weights : layers.back().activations) = std::move(impact);
  }
  const std::vector<Trace> traces = trace_values(real, quantized, seen, samples, threads);
  for (size_t i = 0; i < layers.size(); ++i) layers[i].accumulated = traces[i].difference;
  std::stable_sort(layers.begin(), layers.end(), [](const LayerError& a, const LayerError& b) {
    return a.distortion() > b.distortion();
  });
  return layers;
}

}  // namespace edgewise
