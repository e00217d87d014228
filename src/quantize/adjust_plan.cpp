#include "quantize/plan.h"

namespace edgewise {

std::vector<ValueId> products_around(const ScaleGroup& group, const Plan& plan,
                                     const Dataflow& flow) {
  std::vector<ValueId> products;
  for (const ValueId id : group.members) {
    products.push_back(id);
    append(products, mapped(flow.consumers(id), &Node::output));
    if (flow.producer(id) == nullptr) continue;
    for (const ValueId input : flow.producer(id)->inputs) {
      if (flow.producer(input) != nullptr && plan.products[input].is_fused) {
        products.push_back(input);
      }
    }
  }
  std::erase_if(products, [&](ValueId id) { return !plan.products[id].is_planned; });
  return products;
}

void settle_float_layers(Plan& plan, const Graph& graph) {
  if (plan.scheme.coverage != Coverage::integer_layers) return;
  const Dataflow flow(graph);
  const auto is_float = [&](ValueId id) { return plan.products[id].dtype == DType::float32; };
  const auto is_converted_anyway = [&](ValueId id) {
    const auto is_product = [&](const Node* node) {
      return plan.products[node->output].is_planned;
    };
    const Node* producer = flow.producer(id);
    return producer != nullptr && !traits_of(producer->op).moves_data &&
           std::ranges::all_of(flow.consumers(id), [&](const Node* reader) {
             return is_product(reader) || reader->as<Unary>() != nullptr ||
                    graph.device(*reader) == Device::host;
           });
  };
  for (ScaleGroup& group : plan.groups) {
    const std::vector<ValueId> products = products_around(group, plan, flow);
    if (!std::ranges::all_of(products, is_float)) {
      group.dtype = DType::uint8;
    } else if (!products.empty() && std::ranges::all_of(group.members, is_converted_anyway)) {
      group.dtype = DType::float32;
    }
  }
}

}  // namespace edgewise
