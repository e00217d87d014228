#include "quantize/plan.h"

#include <map>
#include <numeric>

namespace edgewise {
namespace {

/// Whether the node may work on 8-bit values when its inputs are. The others, such as exponentials
/// and divisions, need more range or precision than that.
bool tolerates_8_bits(const Graph& graph, const Node& node) {
  using U = UnaryFunction;
  if (const auto* unary = node.as<Unary>()) {
    constexpr std::array activations{U::identity, U::relu, U::leaky_relu,   U::clip,
                                     U::sigmoid,  U::silu, U::hard_sigmoid, U::hard_swish,
                                     U::tanh,     U::erf,  U::gelu,         U::gelu_tanh,
                                     U::softplus, U::mish, U::elu,          U::abs};
    return contains(activations, unary->function);
  }
  if (const auto* binary = node.as<Binary>()) {
    const bool by_constant = graph.constant(node.inputs[1]) != nullptr;
    return binary->function != BinaryFunction::power &&
           binary->function != BinaryFunction::modulo &&
           binary->function != BinaryFunction::remainder &&
           (binary->function != BinaryFunction::divide || by_constant);
  }
  const Traits traits = traits_of(node.op);
  return node.as<Gain>() != nullptr || traits.moves_data ||
         (traits.spatial && !traits.integer_sums);
}

/// The levels that TFLite prescribes for the node's output, if any.
std::optional<Quantization> prescribed_levels(const Node& node) {
  if (node.is(UnaryFunction::tanh)) return {{{1.0F / 128}, 128}};
  if (node.is(UnaryFunction::sigmoid) || node.as<Softmax>() != nullptr) return {{{1.0F / 256}, 0}};
  return std::nullopt;
}

bool is_global(const Pool& pool, const Shape& image) {
  const auto& [y, x] = pool.window;
  return y.kernel == image[2] && x.kernel == image[3] && !y.pads() && !x.pads();
}

/// Whether the two readers are the sigmoid and the product of `x * sigmoid(x)`.
bool spell_silu(const Dataflow& flow, std::span<const Node* const> readers) {
  return readers.size() == 2 && readers[0]->is(UnaryFunction::sigmoid) &&
         readers[1]->is(BinaryFunction::multiply) &&
         flow.sole_consumer(readers[0]->output) == readers[1];
}

class Planner {
 public:
  Planner(const Graph& graph, const Scheme& scheme)
      : graph_(graph),
        scheme_(scheme),
        flow_(graph),
        integer_(graph.values.size()),
        follows_(graph.values.size()),
        quantized_(graph.values.size()),
        wide_(graph.values.size()),
        fixed_(graph.values.size()),
        parent_(graph.values.size()) {
    std::iota(parent_.begin(), parent_.end(), 0);
  }

  Plan run() {
    if (covers_all_values()) {
      choose_all_values();
    } else {
      choose_values();
    }
    for (const Node& node : graph_.nodes) share_scales(node);
    const std::vector<bool> narrow = narrow_values();
    std::map<ValueId, ScaleGroup> groups;
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      if (!quantized_[id]) continue;
      ScaleGroup& group = groups[root(id)];
      group.members.push_back(id);
      if (fixed_[id]) {
        group.quantization = *fixed_[id];
      } else if (has_new_values(id)) {
        group.observed.push_back(id);
      }
      group.must_not_clip = group.must_not_clip || is_covered_output(id);
      group.stays_narrow = group.stays_narrow || narrow[id];
      if (wide_[id]) group.dtype = DType::uint16;
    }
    Plan plan{scheme_, {}, {}};
    for (ValueId id = 0; id < std::ssize(integer_); ++id) {
      const bool is_fused = integer_[id] && !quantized_[id] && reader_of_sums(id) != nullptr;
      plan.products.push_back(
          {integer_[id], is_fused, integer_[id] ? DType::int8 : DType::float32});
    }
    for (auto& [id, group] : groups) {
      group.consumer = sole_activation(group);
      if (group.stays_narrow) group.dtype = DType::uint8;
      plan.groups.push_back(std::move(group));
    }
    return plan;
  }

 private:
  bool covers_everything() const { return scheme_.coverage == Coverage::everything; }

  bool covers_all_values() const { return scheme_.coverage >= Coverage::all_but_sums; }
  bool rounds_by_layer() const { return scheme_.coverage == Coverage::integer_layers; }

  bool enters_the_npu(ValueId id) const {
    const Node* producer = flow_.producer(id);
    return producer == nullptr || graph_.device(*producer) != Device::npu;
  }

  std::vector<bool> narrow_values() const {
    std::vector<bool> narrow(graph_.values.size());
    for (const Node& node : graph_.nodes) {
      if (scheme_.narrow_values == nullptr || graph_.device(node) != Device::npu) continue;
      for (const ValueId id : scheme_.narrow_values(graph_, flow_, node)) narrow[id] = true;
    }
    return narrow;
  }

  /// Whether the value leaves an NPU segment, and the scheme stores such values in 8 bits.
  bool is_covered_output(ValueId id) const {
    const Node* producer = flow_.producer(id);
    if (scheme_.coverage == Coverage::between_products || producer == nullptr ||
        graph_.device(*producer) != Device::npu || !graph_.type(id).is_real()) {
      return false;
    }
    const auto readers = flow_.consumers(id);
    return flow_.is_result(id) || std::ranges::any_of(readers, [&](const Node* n) {
             return graph_.device(*n) != Device::npu;
           });
  }

  /// Whether the node's output has its input's levels. An NPU's resizes and average pools cannot
  /// change them, but its mean over a whole image can.
  bool passes_levels_on(const Node& node) const {
    if (keeps_scale(node.op)) return true;
    const auto* pool = node.as<Pool>();
    const bool averages = pool != nullptr && !is_global(*pool, graph_.shape(node.inputs[0]));
    return covers_all_values() && graph_.device(node) == Device::npu &&
           (averages || node.as<Resize>() != nullptr);
  }

  /// The inputs that are computed real numbers.
  std::vector<ValueId> activations(const Node& node) const {
    std::vector<ValueId> ids;
    std::copy_if(node.inputs.begin(), node.inputs.end(), std::back_inserter(ids), [&](ValueId id) {
      return graph_.constant(id) == nullptr && graph_.type(id).is_real();
    });
    return ids;
  }

  bool comes_from_softmax(ValueId id) const {
    const Node* producer = flow_.computing_producer(id);
    return producer != nullptr && producer->as<Softmax>() != nullptr;
  }

  /// Whether the node takes its integer form, given an input in 16 bits. A mask added to a
  /// softmax's input would spend the levels on its huge numbers.
  bool normalizes(const Node& node) const {
    if (!scheme_.has_int16 || graph_.device(node) != Device::npu) return false;
    if (node.as<Softmax>() == nullptr) {
      return node.as<LayerNorm>() != nullptr && activations(node).size() == 1;
    }
    const Node* producer = flow_.computing_producer(node.inputs[0]);
    while (producer != nullptr && graph_.constant(producer->inputs.back()) != nullptr &&
           (producer->is(BinaryFunction::multiply) || producer->is(BinaryFunction::divide))) {
      producer = flow_.computing_producer(producer->inputs[0]);
    }
    return producer != nullptr && producer->as<MatMul>() != nullptr;
  }

  bool feeds_product(ValueId id) const {
    const auto readers = flow_.consumers(id);
    return std::ranges::any_of(readers,
                               [&](const Node* reader) { return integer_[reader->output]; });
  }

  /// Probabilities need 16 bits, which only a product's left side can have.
  bool can_multiply(const Node& matmul) const {
    return activations(matmul).size() == 2 && !comes_from_softmax(matmul.inputs[1]) &&
           (scheme_.has_int16 || !comes_from_softmax(matmul.inputs[0])) &&
           graph_.shape(matmul.inputs[0]).back() <= max_integer_depth;
  }

  void choose_all_values() {
    for (const Node& node : graph_.nodes) {
      if (graph_.device(node) != Device::npu) continue;
      for (const ValueId id : activations(node)) quantized_[id] = true;
      quantized_[node.output] = graph_.type(node.output).is_real();
      if (covers_everything()) fixed_[node.output] = prescribed_levels(node);
      if (node.as<Conv>() != nullptr) {
        integer_[node.output] = Conv::depth(graph_.type(node.inputs[1])) <= max_integer_depth;
      } else if (node.as<MatMul>() != nullptr) {
        integer_[node.output] = graph_.shape(node.inputs[0]).back() <= max_integer_depth;
      }
    }
    if (covers_everything()) return;
    for (const Node& node : graph_.nodes) {
      if (graph_.device(node) != Device::npu) continue;
      if (leaves_as_sums(node) || takes_residual(node.output)) quantized_[node.output] = false;
      if (scheme_.has_int16) widen_around(node);
    }
  }

  /// Null unless the value is the sums of a convolution on the NPU, and one node alone reads them.
  const Node* reader_of_sums(ValueId id) const {
    const bool is_sums = !enters_the_npu(id) && flow_.producer(id)->as<Conv>() != nullptr;
    const Node* reader = is_sums ? flow_.sole_consumer(id) : nullptr;
    return reader != nullptr && graph_.device(*reader) == Device::npu ? reader : nullptr;
  }

  /// Whether the value is a convolution's sums, to which the chip adds a tensor before it rounds.
  bool takes_residual(ValueId id) const {
    const Node* add = reader_of_sums(id);
    return add != nullptr && add->is(BinaryFunction::add) && activations(*add).size() == 2 &&
           graph_.shape(add->inputs[0]) == graph_.shape(add->inputs[1]) &&
           (id == add->inputs[0] || reader_of_sums(add->inputs[0]) == nullptr);
  }

  /// The same for an activation. Saturation does the work of a ReLU or a clip.
  bool takes_activation(ValueId id) const {
    using U = UnaryFunction;
    constexpr std::array fused{U::leaky_relu, U::sigmoid, U::silu, U::hard_swish, U::tanh,
                               U::softplus,   U::mish,    U::elu,  U::abs};
    const Node* reader = reader_of_sums(id);
    return reader != nullptr &&
           (reader->as<Unary>() != nullptr ? contains(fused, reader->as<Unary>()->function)
                                           : reader->is(BinaryFunction::prelu));
  }

  bool leaves_as_sums(const Node& node) const {
    const auto on_the_npu = [&](const Node* one) { return graph_.device(*one) == Device::npu; };
    return node.as<Conv>() != nullptr &&
           std::ranges::none_of(flow_.consumers(node.output), on_the_npu);
  }

  /// An integer layer ends after all that is fused into it.
  bool ends_integer_layer(const Node& node) const {
    const auto is_fused = [&](ValueId id) {
      return integer_[id] && (takes_activation(id) || takes_residual(id));
    };
    return integer_[node.output] ||
           (follows_[node.output] && std::ranges::any_of(node.inputs, is_fused));
  }

  /// Gives 16 bits to the tensors of an operator that needs them, and to what is computed from
  /// those until a product reads it.
  void widen_around(const Node& node) {
    if (traits_of(node.op).integer_sums) return;
    const std::vector<ValueId> inputs = activations(node);
    const bool needs_more = !tolerates_8_bits(graph_, node);
    for (const ValueId id : inputs) wide_[id] = wide_[id] || (needs_more && !feeds_product(id));
    const bool carries_on = std::ranges::any_of(inputs, [&](ValueId id) { return wide_[id]; }) &&
                            !feeds_product(node.output) && !traits_of(node.op).moves_data;
    wide_[node.output] = needs_more || carries_on;
  }

  void choose_values() {
    std::vector<bool> available(graph_.values.size());  // As 8 bits, if someone wants it so.
    for (ValueId id = 0; rounds_by_layer() && id < std::ssize(available); ++id) {
      available[id] = enters_the_npu(id);
    }
    for (const Node& node : graph_.nodes) {
      if (node.as<Conv>() != nullptr && graph_.device(node) == Device::npu &&
          Conv::depth(graph_.type(node.inputs[1])) <= max_integer_depth) {
        integer_[node.output] = available[node.inputs[0]] = true;
      }
    }
    for (const Node& node : graph_.nodes) {
      const std::vector<ValueId> inputs = activations(node);
      const bool fed = graph_.device(node) == Device::npu && !inputs.empty() &&
                       std::ranges::all_of(inputs, [&](ValueId id) { return available[id]; });
      if (node.as<MatMul>() != nullptr) integer_[node.output] = fed && can_multiply(node);
      follows_[node.output] = fed && (tolerates_8_bits(graph_, node) || normalizes(node));
      if (integer_[node.output] || follows_[node.output] || node.as<Softmax>() != nullptr) {
        available[node.output] = true;
      }
    }
    choose_roundings();
  }

  /// From the last node to the first, since what a reader needs decides.
  void choose_roundings() {
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      const ValueId id = node->output;
      const bool leaves = is_covered_output(id) && (follows_[id] || !rounds_by_layer());
      if (leaves || (rounds_by_layer() && ends_integer_layer(*node))) quantized_[id] = true;
      if (integer_[id] || (follows_[id] && quantized_[id])) quantize_inputs(*node);
      if (rounds_by_layer() && (takes_activation(id) || takes_residual(id)) &&
          follows_[flow_.sole_consumer(id)->output]) {
        quantized_[id] = false;
      }
    }
  }

  void quantize_inputs(const Node& node) {
    for (const ValueId id : activations(node)) {
      quantized_[id] = true;
      // All that is added into a wide tensor, as into a transformer's residual stream, is wide too.
      const bool needs_more = integer_[node.output]
                                  ? node.as<MatMul>() != nullptr && comes_from_softmax(id)
                                  : normalizes(node) || (wide_[node.output] && !feeds_product(id));
      if (needs_more) wide_[id] = true;
    }
  }

  ValueId root(ValueId id) {
    while (parent_[id] != id) id = parent_[id] = parent_[parent_[id]];
    return id;
  }

  /// Whether only one reader depends on the scale of `id` and of all that it is copied from.
  bool is_private(ValueId id) const {
    while (flow_.sole_consumer(id) != nullptr && !fixed_[id]) {
      const Node* producer = flow_.producer(id);
      if (producer == nullptr || !passes_levels_on(*producer) || !quantized_[producer->inputs[0]]) {
        return true;
      }
      id = producer->inputs[0];
    }
    return false;
  }

  /// Saturating to the range of a ReLU's or a clip's output does that operator's work.
  bool saturation_replaces_reader(ValueId id) const {
    const Node* reader = flow_.sole_consumer(id);
    const auto* f = reader != nullptr ? reader->as<Unary>() : nullptr;
    return f != nullptr &&
           (f->function == UnaryFunction::relu || f->function == UnaryFunction::clip) &&
           quantized_[reader->output] && is_private(id);
  }

  void share_scales(const Node& node) {
    if (!quantized_[node.output]) return;
    const std::vector<ValueId> inputs = activations(node);
    const bool one_source =
        std::ranges::all_of(inputs, [&](ValueId id) { return root(id) == root(inputs[0]); });
    // A border or a constant part may lie outside prescribed levels.
    const auto* pad = node.as<Pad>();
    const bool adds_constants =
        (pad != nullptr && pad->value != 0) || inputs.size() < node.data_inputs().size();
    for (const ValueId id : inputs) {
      if (fixed_[id] && adds_constants) continue;
      // A concatenation's widest part would coarsen the others for their other readers too, so
      // parts that have other readers keep their scales and are converted on the way in.
      const bool copies = passes_levels_on(node) && (one_source || is_private(id));
      if (quantized_[id] && (copies || saturation_replaces_reader(id))) {
        parent_[root(id)] = root(node.output);
        if (fixed_[id]) fixed_[node.output] = fixed_[id];
      }
    }
  }

  /// Such a border, often minus infinity, is only there to lose. It does so when saturated too.
  bool pads_for_max_pool(const Node& node) const {
    const Node* reader = flow_.sole_consumer(node.output);
    return node.as<Pad>() != nullptr && node.as<Pad>()->value <= 0 && reader != nullptr &&
           reader->as<Pool>() != nullptr && reader->as<Pool>()->kind == Pooling::max;
  }

  bool has_new_values(ValueId id) {
    if (saturation_replaces_reader(id)) return false;
    const Node* producer = flow_.producer(id);
    if (producer == nullptr || !traits_of(producer->op).moves_data) return true;
    const ValueId source = producer->inputs[0];
    const bool adds_values = graph_.type(id).elements() > graph_.type(source).elements();
    return root(source) != root(id) || (adds_values && !pads_for_max_pool(*producer));
  }

  Pointwise sole_activation(const ScaleGroup& group) {
    std::vector<const Node*> readers;
    for (const ValueId id : group.members) {
      if (flow_.is_result(id)) return {};
      for (const Node* reader : flow_.consumers(id)) {
        if (root(reader->output) != root(id)) readers.push_back(reader);
      }
    }
    if (covers_everything() && spell_silu(flow_, readers)) return {UnaryFunction::silu};
    const Unary* f = readers.size() == 1 && tolerates_8_bits(graph_, *readers[0])
                         ? readers[0]->as<Unary>()
                         : nullptr;
    return f != nullptr ? Pointwise(*f) : Pointwise{};
  }

  const Graph& graph_;
  Scheme scheme_;
  Dataflow flow_;
  // Each by the node's output.
  std::vector<bool> integer_;
  std::vector<bool> follows_;
  std::vector<bool> quantized_;
  std::vector<bool> wide_;
  std::vector<std::optional<Quantization>> fixed_;
  std::vector<ValueId> parent_;  ///< Union-find over values that share a scale.
};

}  // namespace

Plan make_plan(const Graph& graph, const Scheme& scheme) { return Planner(graph, scheme).run(); }

}  // namespace edgewise
