#include "runtime/schedule.h"

namespace edgewise::runtime {
namespace {

/// Whether both have the same rows, one after another.
bool have_same_rows(const Type& a, const Type& b) {
  return a.elements() == b.elements() && row_length(a) == row_length(b);
}

/// The node's result, beyond reshapes that keep its rows.
ValueId beyond_reshapes(ValueId id, const Graph& graph, const Dataflow& flow) {
  const Type& type = graph.type(id);
  for (const Node* next = flow.sole_consumer(id);
       next != nullptr && next->as<Reshape>() != nullptr &&
       have_same_rows(graph.type(next->output), type) && graph.type(next->output).stored_like(type);
       next = flow.sole_consumer(id)) {
    id = next->output;
  }
  return id;
}

/// Whether the operand is one value, one row for all, or whole results of the product's kernel.
bool suits_kernel(const Shape& operand, const Shape& result, const Node& product,
                  const Graph& graph) {
  const Shape& own = graph.shape(product.output);
  const int64_t whole =
      own.part(product.as<MatMul>() != nullptr ? own.rank() - 2 : 0, own.rank()).product();
  const int64_t elements = operand.product();
  const Shape aligned = with_rank(operand, result.rank());
  const int first = first_long_axis(aligned);
  return aligned.part(first, aligned.rank()) == result.part(first, result.rank()) &&
         (elements == 1 || elements == own.back() || elements % whole == 0);
}

/// The reader of `id`, if the product can do its work too. `pending` values come after the product.
std::optional<Fused> next_fused(const Launch& product, ValueId id, const Graph& graph,
                                const Dataflow& flow, const std::vector<bool>& pending) {
  const Node* next = flow.sole_consumer(id);
  if (next == nullptr || !have_same_rows(graph.type(next->output), graph.type(id))) return {};
  const Shape& shape = graph.shape(next->output);
  if (next->is(BinaryFunction::add) || next->is(BinaryFunction::multiply)) {
    const ValueId other = next->inputs[next->inputs[0] == id ? 1 : 0];
    if (pending[other] || !suits_kernel(graph.shape(other), shape, *product.node, graph)) return {};
    return Fused{next, other};
  }
  const auto* gain = next->as<Gain>();
  const bool is_table = next->as<Lookup>() != nullptr && product.fused.empty() &&
                        graph.type(next->output).is_quantized();
  const auto is_constant = [&](ValueId own) { return graph.constant(own) != nullptr; };
  if ((next->as<Unary>() != nullptr || is_table ||
       (gain != nullptr && gain->axis == shape.rank() - 1)) &&
      std::all_of(next->inputs.begin() + 1, next->inputs.end(), is_constant)) {
    return Fused{next, {}};
  }
  return {};
}

}  // namespace

std::vector<const Node*> Launch::nodes() const {
  std::vector<const Node*> all;
  for (const Launch& part : parts) append(all, part.nodes());
  if (parts.empty()) all.push_back(node);
  for (const Fused& own : fused) all.push_back(own.node);
  return all;
}

std::vector<Launch> schedule(const Graph& graph, bool fuse) {
  const Dataflow flow(graph);
  std::vector<bool> pending(graph.values.size());
  for (const Node& node : graph.nodes) pending[node.output] = true;
  std::vector<Launch> launches;
  for (const Node& node : graph.nodes) {
    if (!pending[node.output]) continue;
    Launch& launch = launches.emplace_back(Launch{&node, {}, node.inputs, node.output});
    const bool is_product = (node.as<Conv>() != nullptr || node.as<MatMul>() != nullptr) &&
                            graph.type(node.output).elements() > 0;
    while (fuse && is_product && launch.fused.size() < kernels::Store::most_ops) {
      const std::optional<Fused> next =
          next_fused(launch, beyond_reshapes(launch.output, graph, flow), graph, flow, pending);
      if (!next) break;
      launch.fused.push_back(*next);
      launch.output = next->node->output;
      if (next->operand) launch.inputs.push_back(*next->operand);
    }
    for (ValueId id = node.output; id != launch.output; id = flow.sole_consumer(id)->output) {
      pending[id] = false;
    }
    pending[launch.output] = false;
  }
  return launches;
}

}  // namespace edgewise::runtime
