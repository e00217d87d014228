#include "quantize/channel_classes.h"

#include <numeric>

#include "ir/emulator.h"

// Each element gets a label, which the operators that move data move as they would the element. So
// slices, shuffles and concatenations need no rules of their own.

namespace edgewise {
namespace {

using B = BinaryFunction;
using U = UnaryFunction;

constexpr int32_t zero = 0;  // Padding, which any scale leaves as it is.
constexpr int32_t frozen = 1;

Tensor along_axis(const Shape& shape, int64_t axis, std::span<const int32_t> labels) {
  Tensor result(Type{DType::int32, shape, {}});
  const auto [outer, size, inner] = AroundAxis(shape, axis);
  for (int64_t run = 0; run < outer * size; ++run) {
    std::fill_n(result.mutable_view().as<int32_t>() + run * inner, inner, labels[run % size]);
  }
  return result;
}

bool only_moves(const Node& node) {
  if (const auto* pad = node.as<Pad>()) return pad->mode != Padding::constant || pad->value == 0;
  return node.as<Reshape>() != nullptr || node.as<Transpose>() != nullptr ||
         node.as<Slice>() != nullptr || node.as<Shuffle>() != nullptr ||
         node.as<Concat>() != nullptr || node.as<Expand>() != nullptr;
}

class Labeller {
 public:
  explicit Labeller(const Graph& graph)
      : graph_(graph), flow_(graph), labels_(graph.values.size()), seen_(graph.values.size()) {}

  ChannelClasses run() {
    for (size_t index = 0; index < graph_.nodes.size(); ++index) {
      const Node& node = graph_.nodes[index];
      const bool usable = graph_.device(node) == Device::npu &&
                          graph_.type(node.output).dtype == DType::float32 &&
                          graph_.type(node.output).elements() > 0;
      labels_[node.output] = usable ? follow(node, index) : freeze_inputs(node);
      note(node.output);
      if (flow_.is_result(node.output)) freeze(node.output);
      for (const ValueId id : node.inputs) {
        if (flow_.consumers(id).back() == &node) labels_[id].reset();
      }
    }
    return classes();
  }

 private:
  using Labels = std::optional<Tensor>;  ///< Null if all are frozen.

  int32_t root(int32_t label) {
    while (parent_[label] != label) label = parent_[label] = parent_[parent_[label]];
    return label;
  }

  int32_t unite(int32_t a, int32_t b) {
    if (a == zero || b == zero || a == b) return std::max(a, b);
    const auto [low, high] = std::minmax({root(a), root(b)});
    parent_[high] = low;
    return low;
  }

  void note(ValueId id) {
    if (!labels_[id]) return;
    std::vector<bool> known(parent_.size());
    for (const int32_t label : labels_[id]->values<int32_t>()) {
      if (!known[label]) seen_[id].push_back(label);
      known[label] = true;
    }
  }

  void freeze(ValueId id) {
    for (const int32_t label : seen_[id]) unite(label, frozen);
  }

  Labels freeze_inputs(const Node& node) {
    for (const ValueId id : node.inputs) freeze(id);
    return std::nullopt;
  }

  /// Unites all that lies in one channel of an image.
  std::vector<int32_t> channels_of(ValueId id) {
    const auto [outer, size, inner] = AroundAxis(graph_.shape(id), 1);
    std::vector<int32_t> channels(size, labels_[id] ? zero : frozen);
    for (int64_t run = 0; labels_[id] && run < outer * size; ++run) {
      int32_t last = zero;
      for (const int32_t label : labels_[id]->values<int32_t>().subspan(run * inner, inner)) {
        if (label != last) channels[run % size] = unite(channels[run % size], label);
        last = label;
      }
    }
    return channels;
  }

  Labels start(const Node& node, size_t index, int64_t axis, std::vector<int32_t> reads) {
    const Shape& shape = graph_.shape(node.output);
    std::vector<int32_t> gives(shape[axis]);
    std::iota(gives.begin(), gives.end(), static_cast<int32_t>(parent_.size()));
    append(parent_, gives);
    layers_.push_back({index, std::move(reads), gives});
    return along_axis(shape, axis, gives);
  }

  Labels follow(const Node& node, size_t index) {
    const ValueId x = node.inputs[0];
    if (node.as<Conv>() != nullptr) return start(node, index, 1, channels_of(x));
    if (node.as<Gain>() != nullptr) return start(node, index, node.as<Gain>()->axis, {});
    if (const auto* norm = node.as<LayerNorm>(); norm != nullptr &&
                                                 graph_.constant(node.inputs[1]) != nullptr &&
                                                 graph_.constant(node.inputs[2]) != nullptr) {
      freeze(x);
      return start(node, index, norm->axis, {});
    }
    if (std::ranges::none_of(node.inputs, [&](ValueId id) { return labels_[id].has_value(); })) {
      return std::nullopt;
    }
    if (node.is(U::relu) || node.is(U::leaky_relu) || node.is(U::identity) || node.is(U::abs)) {
      return labels_[x];
    }
    if (node.as<Pool>() != nullptr || node.as<Resize>() != nullptr) {
      return along_axis(graph_.shape(node.output), 1, channels_of(x));
    }
    if (only_moves(node)) return moved(node);
    return node.as<Binary>() != nullptr ? combined(node) : freeze_inputs(node);
  }

  Labels moved(const Node& node) {
    std::vector<Tensor> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) {
      inputs.push_back(labels_[id] ? *labels_[id]
                                   : along_axis({1, graph_.type(id).elements()}, 0, {&frozen, 1})
                                         .reshaped(graph_.shape(id)));
    }
    return evaluate(node.op, inputs, {DType::int32, graph_.shape(node.output), {}});
  }

  Labels combined(const Node& node) {
    const auto is_whole = [&](size_t side) {
      return labels_[node.inputs[side]] &&
             graph_.shape(node.inputs[side]) == graph_.shape(node.output);
    };
    const size_t side = node.is(B::multiply) && !is_whole(0) ? 1 : 0;
    if ((node.is(B::multiply) || node.is(B::divide) || node.is(B::prelu)) && is_whole(side)) {
      freeze(node.inputs[1 - side]);
      return labels_[node.inputs[side]];
    }
    const bool pairs_up =
        node.is(B::add) || node.is(B::subtract) || node.is(B::maximum) || node.is(B::minimum);
    if (!pairs_up || !is_whole(0) || !is_whole(1)) return freeze_inputs(node);
    const auto left = labels_[node.inputs[0]]->values<int32_t>();
    Tensor result(labels_[node.inputs[0]]->type());
    std::transform(left.begin(), left.end(), labels_[node.inputs[1]]->view().as<int32_t>(),
                   result.mutable_view().as<int32_t>(),
                   [&](int32_t a, int32_t b) { return unite(a, b); });
    return result;
  }

  ChannelClasses classes() {
    ChannelClasses result;
    std::vector<int32_t> numbers(parent_.size(), ChannelClasses::fixed);
    for (int32_t label = frozen + 1; label < std::ssize(parent_); ++label) {
      numbers[label] = root(label) == label ? result.count++ : numbers[root(label)];
    }
    result.from_norm.resize(result.count);
    for (ChannelClasses::Layer& layer : layers_) {
      bool is_free = false;
      for (std::vector<int32_t>* labels : {&layer.reads, &layer.gives}) {
        for (int32_t& label : *labels) {
          label = numbers[label];
          if (label == ChannelClasses::fixed) continue;
          is_free = true;
          if (graph_.nodes[layer.node].as<LayerNorm>() != nullptr) result.from_norm[label] = true;
        }
      }
      if (is_free) result.layers.push_back(std::move(layer));
    }
    for (std::vector<int32_t>& labels : seen_) {
      for (int32_t& label : labels) label = numbers[label];
      std::erase(labels, ChannelClasses::fixed);
    }
    result.in_value = std::move(seen_);
    return result;
  }

  const Graph& graph_;
  Dataflow flow_;
  std::vector<Labels> labels_;
  std::vector<std::vector<int32_t>> seen_;  ///< Each value's labels, once each.
  std::vector<int32_t> parent_{zero, frozen};
  std::vector<ChannelClasses::Layer> layers_;
};

}  // namespace

ChannelClasses find_channel_classes(const Graph& graph) { return Labeller(graph).run(); }

}  // namespace edgewise
