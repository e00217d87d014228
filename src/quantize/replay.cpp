#include "quantize/replay.h"

#include "ir/emulator.h"
#include "kernels/dispatch.h"
#include "quantize/filters.h"

namespace edgewise {
namespace {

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

Replay::Replay(const Graph& source)
    : compiled_(compile_traceably(source)), graph_(compiled_.graph), flow_(graph_) {
  runners_.reserve(graph_.nodes.size());
  for (const Node& node : graph_.nodes) runners_.emplace_back(graph_, node);
  for (const Value& value : graph_.values) plain_.push_back(value.constant);
}

std::vector<Tensor> Replay::load(std::span<const Tensor> inputs) {
  for (size_t i = 0; i < inputs.size(); ++i) plain_[graph_.inputs[i]] = inputs[i];
  for (size_t index = 0; index < runners_.size(); ++index) {
    plain_[graph_.nodes[index].output] = runners_[index]([&](ValueId id) { return *plain_[id]; });
  }
  return mapped(graph_.results(), [&](ValueId id) { return *plain_[id]; });
}

Tensor Replay::rounded_at(const RoundingSite& site, FunctionRef<Tensor(ValueId)> value) const {
  const ValueId id = compiled_.holders[site.value];
  if (!site.weights) return rounded(value(id), site.storage);
  const Node& conv = *flow_.producer(id);
  return with_rounded_weights(conv, value(conv.inputs[0]), site.storage);
}

Difference Replay::local_error(const RoundingSite& site) const {
  const ValueId own = compiled_.holders[site.value];
  const ValueId seen = compiled_.holders[site.seen];
  const std::function<Tensor(ValueId)> changed = [&](ValueId id) {
    if (id == own) return rounded_at(site, [&](ValueId other) { return *plain_[other]; });
    const Node* node = flow_.producer(id);
    return node != nullptr && id > own ? runners_[node - graph_.nodes.data()](changed)
                                       : *plain_[id];
  };
  Difference difference;
  difference.add(changed(seen).values<float>(), plain_[seen]->values<float>());
  return difference;
}

std::vector<Tensor> Replay::with_roundings(std::span<const RoundingSite> sites) const {
  std::multimap<ValueId, const RoundingSite*> by_holder;
  for (const RoundingSite& site : sites) by_holder.emplace(compiled_.holders[site.value], &site);

  Values changed(graph_.values.size());
  const auto value = [&](ValueId id) { return changed[id] ? *changed[id] : *plain_[id]; };
  const auto round_at = [&](ValueId id) {
    for (auto [entry, end] = by_holder.equal_range(id); entry != end; ++entry) {
      changed[id] = rounded_at(*entry->second, value);
    }
  };
  for (const ValueId id : graph_.inputs) round_at(id);
  for (size_t index = 0; index < runners_.size(); ++index) {
    const Node& node = graph_.nodes[index];
    if (std::ranges::any_of(node.inputs,
                            [&](ValueId input) { return changed[input].has_value(); })) {
      changed[node.output] = runners_[index](value);
    }
    round_at(node.output);
    for (const ValueId input : node.inputs) {
      if (flow_.consumers(input).back() == &node && !flow_.is_result(input)) changed[input].reset();
    }
  }

  return mapped(graph_.results(), [&](ValueId id) { return value(id); });
}

Tensor Replay::with_rounded_weights(const Node& conv, const Tensor& input,
                                    const Type& storage) const {
  Builder b;
  b.graph.layout = Layout::nhwc;
  const ValueId x = b.input({}, graph_.type(conv.inputs[0]));
  const ValueId weights = b.constant(dequantized(nearest_levels(*plain_[conv.inputs[1]], storage)));
  b.add(conv.op, {x, weights, b.constant(*plain_[conv.inputs[2]])});
  return NodeRunner(b.graph, b.graph.nodes[0])([&](ValueId) { return input; });
}

}  // namespace edgewise
