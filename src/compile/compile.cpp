#include "compile/compile.h"

#include <numeric>

#include "compile/images.h"
#include "compile/reshape_order.h"
#include "ir/emulator.h"
#include "passes/legalize/legalization.h"
#include "runtime/steps/step.h"
#include "tensor/memory_order.h"

namespace edgewise {
namespace {

Type plain(const Type& type) { return type.is_quantized() ? Type::float32(type.shape) : type; }

/// A source value as the compiled graph stores it: axis i there is the source's axis `order[i]`.
struct Stored {
  ValueId id = 0;
  Permutation order;
};

/// Who takes the result.
enum class Reader { runtime, file };

/// Leaves every value in the order that its producer finds cheapest. A Transpose in the source only
/// changes the label, and elements move when a reader needs another order.
class Compiler {
 public:
  Compiler(const Graph& source, Reader reader)
      : source_(source),
        reader_(reader),
        forms_(source.values.size()),
        turned_ports_(reader == Reader::file ? find_images(source)
                                             : std::vector<bool>(source.values.size())) {
    b_.graph.layout = Layout::nhwc;
    b_.graph.segments = source.segments;
  }

  Compilation run() {
    for (const ValueId id : source_.inputs) {
      b_.input(source_.values[id].name,
               port_type(id).with_shape(permute(source_.shape(id), port_order(id))));
    }
    for (size_t i = 0; i < source_.inputs.size(); ++i) {
      const ValueId id = source_.inputs[i];
      define(id, {b_.graph.inputs[i], port_order(id)});
    }
    for (const Node& node : source_.nodes) {
      b_.origin = node.origin;
      // An activation that saturation has already done has its result in its input's value.
      define(node.output, lower(node), node.as<Unary>() != nullptr);
    }
    for (const ValueId id : source_.heads) {
      if (reader_ == Reader::file) break;
      b_.graph.heads.push_back(
          result(id, source_.shape(id).rank() == 4 ? nchw_to_nhwc() : natural_order(id)));
    }
    for (const ValueId id : source_.outputs) {
      b_.graph.outputs.push_back(result(id, port_order(id)));
    }

    Compilation compilation{std::move(b_.graph), {}};
    for (const auto& forms : forms_) {
      compilation.holders.push_back(forms.empty() ? 0 : forms.front().id);
    }
    return compilation;
  }

 private:
  Permutation natural_order(ValueId id) const { return identity_order(source_.shape(id).rank()); }

  Permutation port_order(ValueId id) const {
    return turned_ports_[id] ? nchw_to_nhwc() : natural_order(id);
  }
  Type port_type(ValueId id) const {
    return reader_ == Reader::file ? source_.type(id) : plain(source_.type(id));
  }

  void define(ValueId id, Stored stored, bool rename = false) {
    stored.id = stored_as(stored.id, source_.type(id));
    forms_[id] = {stored};
    Value& value = b_.graph.values[stored.id];
    if (!rename && !value.name.empty() && value.source_shape.rank() > 0) return;
    const Value& source = source_.values[id];
    value.name = source.name;
    value.source_shape = source.shape_in_source();
    value.source_order =
        source.source_shape.rank() > 0 ? permute(source.source_order, stored.order) : stored.order;
  }

  ValueId result(ValueId id, const Permutation& order) {
    return stored_as(in_order(id, order), port_type(id));
  }

  Stored first_form(ValueId id) {
    if (forms_[id].empty()) {
      forms_[id].push_back({b_.constant(*source_.constant(id)), natural_order(id)});
    }
    return forms_[id].front();
  }

  /// A value of `shape`, stored in `order` instead.
  ValueId restored(const Stored& x, const Shape& shape, const Permutation& order) {
    if (same_memory_order(shape, x.order, order)) return b_.reshape(x.id, permute(shape, order));
    return b_.transpose(b_.reshape(x.id, permute(shape, x.order)),
                        permute(inverse(x.order), order));
  }

  /// As its two reshapes and its transpose, of which at most the last reshape moves elements.
  Stored lower_shuffle(const Shuffle& op, ValueId x) {
    const auto [split, order, result] = op.parts(source_.shape(x));
    const ReshapeOrders first = reshape_orders(source_.shape(x), first_form(x).order, split);
    const Stored turned{b_.reshape(in_order(x, first.before), permute(split, first.after)),
                        permute(inverse(order), first.after)};
    const ReshapeOrders last = reshape_orders(permute(split, order), turned.order, result);
    return {b_.reshape(restored(turned, permute(split, order), last.before),
                       permute(result, last.after)),
            last.after};
  }

  /// `order` may have more axes than the value, which is then broadcast from the front.
  ValueId in_order(ValueId id, const Permutation& order) {
    const Stored first = first_form(id);
    for (const Stored& form : forms_[id]) {
      if (form.order == order) return form.id;
    }
    const Shape shape = with_rank(source_.shape(id), order.rank());
    const int added = order.rank() - first.order.rank();
    Permutation current = identity_order(added);
    for (const int64_t axis : first.order) current.push_back(axis + added);

    const ValueId moved = restored({first.id, current}, shape, order);
    forms_[id].push_back({moved, order});
    return moved;
  }

  /// `f` of a quantized value, quantized again. The emulator fills the table, so the two agree.
  ValueId through_table(const Unary& f, ValueId x, const Type& storage) {
    Tensor levels(b_.type(x).with_shape({256}));
    std::iota(levels.mutable_values<uint8_t>().begin(), levels.mutable_values<uint8_t>().end(), 0);
    const Tensor table = evaluate(f, {&levels, 1}, storage.with_shape({256}));
    if (table.type() == levels.type() && table.bytes() == levels.bytes()) return x;
    if (reader_ == Reader::file) return b_.add(f, {x}, storage);
    return b_.add(Lookup{}, {x, b_.constant(table)});
  }

  ValueId apply(const Unary& f, ValueId x, const Type& storage) {
    if (is_quantized_as(b_.type(x), DType::uint8) && is_quantized_as(storage, DType::uint8)) {
      return through_table(f, x, storage);
    }
    return b_.add(f, {x}, storage);
  }

  ValueId stored_as(ValueId x, const Type& storage) {
    return b_.type(x).stored_like(storage) ? x : apply(Unary{}, x, storage);
  }

  /// That of the largest computed input, which would cost the most to move.
  Permutation preferred_order(const Node& node) {
    Permutation order = natural_order(node.output);
    int64_t largest = 0;
    for (const ValueId id : node.inputs) {
      const Type& type = source_.type(id);
      if (source_.constant(id) == nullptr && type.shape.rank() == order.rank() &&
          type.elements() > largest) {
        largest = type.elements();
        order = first_form(id).order;
      }
    }
    return order;
  }

  /// For an operator that has only an NCHW form here, and only an NHWC one in files. The writer's
  /// transposes then cancel these.
  Stored turn_around(const Node& node) {
    std::vector<ValueId> inputs;
    inputs.reserve(node.inputs.size());
    for (const ValueId id : node.inputs) {
      inputs.push_back(inputs.empty() ? b_.transpose(in_order(id, nchw_to_nhwc()), nhwc_to_nchw())
                                      : in_order(id, natural_order(id)));
    }
    return {b_.transpose(emit(node.op, inputs, source_.type(node.output)), nchw_to_nhwc()),
            nchw_to_nhwc()};
  }

  Stored lower(const Node& node) {
    const ValueId x = node.inputs[0];
    if (const auto* transpose = node.as<Transpose>()) {
      const Stored stored = first_form(x);
      return {stored.id, permute(inverse(transpose->order), stored.order)};
    }
    if (const auto* reshape = node.as<Reshape>()) {
      const auto [before, after] =
          reshape_orders(source_.shape(x), first_form(x).order, reshape->shape);
      return {b_.reshape(in_order(x, before), permute(reshape->shape, after)), after};
    }
    if (const auto* shuffle = node.as<Shuffle>()) return lower_shuffle(*shuffle, x);
    if (reader_ == Reader::file && node.as<ConvTranspose>() != nullptr) return turn_around(node);
    if (const auto* op = node.as<GridSample>(); op != nullptr && reader_ == Reader::runtime) {
      GridSample turned = *op;
      turned.channels_last = true;
      const ValueId grid = in_order(node.inputs[1], natural_order(node.inputs[1]));
      return {emit(turned, {in_order(x, nchw_to_nhwc()), grid}, source_.type(node.output)),
              nchw_to_nhwc()};
    }
    const Permutation preferred = preferred_order(node);
    std::vector<ValueId> inputs;
    if (const std::optional<Operator> op = reordered(node.op, preferred)) {
      for (const ValueId id : node.inputs) inputs.push_back(in_order(id, preferred));
      return {emit(*op, inputs, source_.type(node.output)), preferred};
    }
    const bool spatial = traits_of(node.op).spatial;
    for (const ValueId id : node.inputs) {
      inputs.push_back(
          in_order(id, spatial && inputs.empty() ? nchw_to_nhwc() : natural_order(id)));
    }
    return {emit(node.op, inputs, source_.type(node.output)),
            spatial ? nchw_to_nhwc() : natural_order(node.output)};
  }

  /// Adds the node with operands that its step can take. `define` converts the result if need be.
  ValueId emit(const Operator& op, std::vector<ValueId> inputs, const Type& wanted) {
    if (const auto* unary = std::get_if<Unary>(&op)) return apply(*unary, inputs[0], wanted);
    const Traits traits = traits_of(op);
    const bool converts =
        reader_ == Reader::file ? !traits.moves_data : runtime::converts_operands(op);
    if (converts || normalizes_levels(op, b_.type(inputs[0])) ||
        (traits.integer_sums && b_.type(inputs[0]).is_quantized())) {
      return b_.add(op, std::move(inputs), wanted);
    }
    const Type storage = traits.moves_data ? wanted : plain(wanted);
    for (ValueId& input : inputs) {
      if (b_.type(input).is_real()) {
        input = stored_as(input, traits.moves_data ? wanted : plain(b_.type(input)));
      }
    }
    return b_.add(op, std::move(inputs), storage);
  }

  const Graph& source_;
  Reader reader_;
  Builder b_;
  std::vector<std::vector<Stored>> forms_;  ///< For each source value; the first is the original.
  std::vector<bool> turned_ports_;
};

Graph with_recurrences_unrolled(const Graph& graph) {
  Builder b;
  b.graph = graph;
  b.graph.nodes.clear();
  for (Node node : graph.nodes) {
    b.origin = node.origin;
    if (node.as<Recurrent>() != nullptr) {
      Node in_float = node;
      for (ValueId& id : in_float.inputs) {
        if (b.type(id).is_quantized()) id = b.unary(UnaryFunction::identity, id);
      }
      in_float.output = b.add(node.op, in_float.inputs);
      node.op = Unary{};
      node.inputs = {apply(Legalization::unroll, b, in_float).value_or(in_float.output)};
    }
    b.graph.nodes.push_back(std::move(node));
  }
  return pruned(std::move(b.graph));
}

}  // namespace

Compilation compile_traceably(const Graph& graph) { return Compiler(graph, Reader::runtime).run(); }

Graph compile(const Graph& graph) { return pruned(compile_traceably(graph).graph); }

Graph with_winograd(Graph graph) {
  using kernels::winograd::points, kernels::winograd::side;
  if (std::ranges::any_of(graph.values, &Type::is_quantized, &Value::type)) return graph;
  for (Node& node : graph.nodes) {
    auto* conv = std::get_if<Conv>(&node.op);
    if (conv == nullptr || !conv->suits_winograd()) continue;
    const auto [images, filters, height, width] = graph.shape(node.output).as<4>();
    const auto channels = static_cast<double>(graph.shape(node.inputs[0])[1]);
    // In multiply-adds for a filter: the products, then the transforms of sums, pixels and weights.
    const auto tiles = static_cast<double>(ceil_div(height, side) * ceil_div(width, side));
    const double cost =
        tiles * (points * channels + 300 + 300 * channels / static_cast<double>(filters)) +
        200 * channels;
    conv->winograd = cost < 0.85 * 9 * channels * static_cast<double>(height * width);
  }
  return graph;
}

Graph channels_last(const Graph& graph) {
  return pruned(Compiler(with_recurrences_unrolled(graph), Reader::file).run().graph);
}

Tensor in_source_form(const Value& value, ConstView stored) {
  Tensor tensor = dequantized(Tensor(stored));
  if (value.source_shape.rank() == 0) return tensor;
  return transposed(tensor.reshaped(permute(value.source_shape, value.source_order)),
                    inverse(value.source_order));
}

}  // namespace edgewise
