#include "quantize/sensitivity.h"

#include "compile/compile.h"
#include "ir/builder.h"
#include "ir/emulator.h"
#include "kernels/dispatch.h"
#include "quantize/equalize.h"
#include "quantize/filters.h"
#include "quantize/node_runner.h"

namespace edgewise {
namespace {

bool rounds_anew(const Graph& graph, const Dataflow& flow, ValueId id) {
  const Type& type = graph.type(id);
  const auto is_alike = [&](ValueId other) { return graph.type(other).stored_like(type); };
  const Node* reader = flow.sole_consumer(id);
  if (reader != nullptr && is_alike(reader->output) &&
      (reader->is(UnaryFunction::relu) || reader->is(UnaryFunction::clip))) {
    return false;
  }
  const Node* producer = flow.producer(id);
  return producer == nullptr || !keeps_scale(producer->op) ||
         !std::all_of(producer->data_inputs().begin(), producer->data_inputs().end(), is_alike);
}

/// A compiled float graph with all its values for one sample, which reruns what a change reaches.
class Replay {
 public:
  using Values = std::vector<std::optional<Tensor>>;

  explicit Replay(const Graph& source)
      : compiled_(compile_traceably(source)), graph_(compiled_.graph), flow_(graph_) {
    runners_.reserve(graph_.nodes.size());
    for (const Node& node : graph_.nodes) runners_.emplace_back(graph_, node);
    for (const Value& value : graph_.values) plain_.push_back(value.constant);
  }

  ValueId holder(ValueId source) const { return compiled_.holders[source]; }
  const Tensor& plain(ValueId id) const { return *plain_[id]; }

  void load(std::span<const Tensor> inputs) {
    for (size_t i = 0; i < inputs.size(); ++i) plain_[graph_.inputs[i]] = inputs[i];
    for (size_t index = 0; index < runners_.size(); ++index) {
      plain_[graph_.nodes[index].output] = runners_[index]([&](ValueId id) { return plain(id); });
    }
  }

  /// What the convolution that gives `id` gives with its weights on the levels of `storage`.
  Tensor with_rounded_weights(ValueId id, const Type& storage) const {
    const Node& conv = *flow_.producer(id);
    Builder b;
    b.graph.layout = Layout::nhwc;
    const ValueId x = b.input({}, graph_.type(conv.inputs[0]));
    const ValueId weights = b.constant(dequantized(nearest_levels(plain(conv.inputs[1]), storage)));
    b.add(conv.op, {x, weights, b.constant(plain(conv.inputs[2]))});
    return NodeRunner(b.graph, b.graph.nodes[0])([&](ValueId) { return plain(conv.inputs[0]); });
  }

  /// The values that differ if `id` is `replacement`. Only the results and `kept` remain.
  Values changes(ValueId id, const Tensor& replacement, ValueId kept) const {
    Values changed(graph_.values.size());
    changed[id] = replacement;
    for (size_t index = 0; index < runners_.size(); ++index) {
      const Node& node = graph_.nodes[index];
      if (std::none_of(node.inputs.begin(), node.inputs.end(),
                       [&](ValueId input) { return changed[input].has_value(); })) {
        continue;
      }
      changed[node.output] =
          runners_[index]([&](ValueId input) { return changed[input].value_or(plain(input)); });
      for (const ValueId input : node.inputs) {
        if (flow_.consumers(input).back() == &node && !flow_.is_result(input) && input != kept) {
          changed[input].reset();
        }
      }
    }
    return changed;
  }

  std::vector<Tensor> results(const Values& changed = {}) const {
    std::vector<Tensor> all;
    for (const ValueId id : graph_.results()) {
      all.push_back(changed.empty() ? plain(id) : changed[id].value_or(plain(id)));
    }
    return all;
  }

 private:
  Compilation compiled_;
  const Graph& graph_;
  Dataflow flow_;
  std::vector<NodeRunner> runners_;
  Values plain_;
};

Tensor rounded(const Tensor& reals, const Type& storage) {
  const kernels::KernelSet& kernels = kernels::selected_kernels();
  Tensor levels(storage.with_shape(reals.shape()));
  Tensor result(reals.type());
  const kernels::Encoding encoding = runtime::encoding_of(storage);
  kernels.unary({}, {reals.view().data(), {}}, {levels.mutable_view().data(), encoding},
                reals.elements());
  kernels.unary({}, {levels.view().data(), encoding}, {result.mutable_view().data(), {}},
                reals.elements());
  return result;
}

}  // namespace

std::vector<RoundingSite> rounding_sites(const Graph& real, const Graph& quantized) {
  const Dataflow real_flow(real);
  const Dataflow flow(quantized);
  std::vector<RoundingSite> sites;
  const auto seen = [&](ValueId id) {
    const Node* reader = real_flow.sole_consumer(id);
    return reader != nullptr && reader->as<Unary>() != nullptr ? reader->output : id;
  };
  const auto add_tensor = [&](ValueId id, ValueId twin) {
    if (quantized.type(twin).is_quantized() && rounds_anew(quantized, flow, twin)) {
      sites.push_back({id, false, quantized.type(twin), seen(id)});
    }
  };
  for (size_t i = 0; i < real.inputs.size(); ++i) add_tensor(real.inputs[i], quantized.inputs[i]);
  const std::vector<const Node*> twins = counterparts(real, quantized);
  for (size_t index = 0; index < twins.size(); ++index) {
    const ValueId id = real.nodes[index].output;
    const Node& twin = *twins[index];
    if (twin.as<Conv>() != nullptr && quantized.type(twin.inputs[1]).is_quantized()) {
      sites.push_back({id, true, quantized.type(twin.inputs[1]), seen(id)});
    }
    add_tensor(id, twin.output);
  }
  return sites;
}

std::vector<Harm> measure_harms(const Judge& judge, const Graph& real,
                                std::span<const RoundingSite> sites, const SampleSet& samples,
                                int threads, Reporter& reporter) {
  const Graph judged = judge.judged_part(real);
  const std::vector<bool> needed = needed_for(judged, judged.results());
  std::vector<Harm> harms;
  for (const RoundingSite& site : sites) {
    if (needed[site.seen]) {
      harms.push_back({site, {}, std::vector<Difference>(judge.parts().size())});
    }
  }
  Replay replay(judged);
  ThreadPool pool(threads);
  for (size_t sample = 0; sample < samples.size() && !harms.empty(); ++sample) {
    replay.load(samples.load(sample).inputs);
    const std::vector<Tensor> expected = replay.results();
    pool.for_each(std::ssize(harms), [&](int64_t index, int thread) {
      Harm& harm = harms[index];
      const ValueId id = replay.holder(harm.site.value);
      const ValueId seen = replay.holder(harm.site.seen);
      const Replay::Values changed =
          replay.changes(id,
                         harm.site.weights ? replay.with_rounded_weights(id, harm.site.storage)
                                           : rounded(replay.plain(id), harm.site.storage),
                         seen);
      harm.local.add(changed[seen]->values<float>(), replay.plain(seen).values<float>());
      judge.compare(replay.results(changed), expected, harm.results);
      if (thread == 0) {
        reporter.progress("measuring layers", sample * harms.size() + index,
                          samples.size() * harms.size());
      }
    });
  }
  reporter.progress("measuring layers", 1, 1);
  return harms;
}

std::string name_for_flag(const Graph& real, const Dataflow& flow, const RoundingSite& site) {
  ValueId id = site.value;
  while (!site.weights && real.values[id].name.empty() && flow.sole_consumer(id) != nullptr &&
         keeps_scale(flow.sole_consumer(id)->op)) {
    id = flow.sole_consumer(id)->output;
  }
  std::string name = real.values[id].name;
  if (name.ends_with(equalized_suffix)) name.resize(name.size() - equalized_suffix.size());
  const Node* producer = flow.producer(site.value);
  if ((!site.weights && !name.empty()) || producer == nullptr) return name;
  return producer->origin.sources.empty() ? name : producer->origin.sources.front();
}

}  // namespace edgewise
