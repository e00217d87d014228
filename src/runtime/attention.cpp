#include "runtime/attention.h"

namespace edgewise::runtime {
namespace {

Shape rows_in(const Shape& shape) { return shape.part(0, std::max(shape.rank() - 1, 0)); }

/// Whether it makes each row from the same row of its operands, or of a product's left one.
bool goes_by_rows(const Launch& launch, const Graph& graph) {
  const Node& node = *launch.node;
  if (const auto* softmax = node.as<Softmax>()) {
    return softmax->axis == graph.shape(node.output).rank() - 1;
  }
  ValueId last = node.output;
  const auto follows_as_it_is = [&](const Fused& fused) {
    return (fused.operand || fused.node->as<Unary>() != nullptr) &&
           graph.shape(fused.node->output) == graph.shape(last) &&
           contains(fused.node->inputs, std::exchange(last, fused.node->output));
  };
  return (node.as<MatMul>() || node.as<Unary>() || node.as<Binary>() || node.as<Compare>() ||
          node.as<Select>()) &&
         std::ranges::all_of(launch.fused, follows_as_it_is);
}

/// Those of the attention that ends with the last launch, from there back, or none.
std::vector<Launch*> attention_up_to(std::span<Launch> launches, const Graph& graph,
                                     const Dataflow& flow) {
  constexpr size_t farthest = 16;
  Launch& last = launches.back();
  if (last.node == nullptr || last.node->as<MatMul>() == nullptr || !goes_by_rows(last, graph)) {
    return {};
  }
  std::vector<Launch*> members{&last};
  std::vector<const Node*> nodes = last.nodes();
  for (size_t back = 2; back <= std::min(farthest, launches.size()); ++back) {
    Launch& launch = launches[launches.size() - back];
    const auto reads_rows = [&](const Node* reader) {
      return contains(nodes, reader) &&
             (reader->as<MatMul>() == nullptr || reader->inputs[1] != launch.output);
    };
    if (launch.node == nullptr || flow.is_result(launch.output) ||
        flow.consumers(launch.output).empty() ||
        !std::ranges::all_of(flow.consumers(launch.output), reads_rows) ||
        !goes_by_rows(launch, graph) ||
        rows_in(graph.shape(launch.output)) != rows_in(graph.shape(last.output))) {
      continue;
    }
    members.push_back(&launch);
    append(nodes, launch.nodes());
    if (launch.node->as<MatMul>() != nullptr) return members;
  }
  return {};
}

}  // namespace

std::vector<Launch> join_attention(const Graph& graph, std::vector<Launch> launches,
                                   int64_t band_bytes) {
  const Dataflow flow(graph);
  for (size_t count = launches.size(); count > 0; --count) {
    std::vector<Launch*> members = attention_up_to(std::span(launches).first(count), graph, flow);
    if (members.empty()) continue;
    // With longer rows, no band would stay in the cache, and each thread would hold a large one.
    constexpr int64_t longest_row = 32 << 10;
    const Type& scores = graph.type(members.back()->output);
    if (scores.bytes() <= band_bytes || dense_pitch(scores) > longest_row) continue;
    std::ranges::reverse(members);
    Launch joined{members.front()->node, {}, {}, members.back()->output};
    for (Launch* member : members) {
      for (const ValueId id : member->inputs) {
        if (std::ranges::count(joined.parts, id, &Launch::output) == 0) joined.inputs.push_back(id);
      }
      joined.parts.push_back(std::exchange(*member, {}));
    }
    *members.back() = std::move(joined);
  }
  std::erase_if(launches, [](const Launch& launch) { return launch.node == nullptr; });
  return launches;
}

}  // namespace edgewise::runtime
