#include "cut/cut.h"

#include <set>

#include "cut/views.h"
#include "ir/segments.h"

namespace edgewise {

void cut_tail(Model& model, std::span<const Recognition> found) {
  auto& [description, graph] = model;
  Network network(graph);
  std::vector<CutPoint> roles;
  for (const Recognition& own : found) {
    if (!own.lie_in_tail) {
      network.extend_to(std::span(graph.heads).subspan(roles.size(), own.heads.size()));
    }
    append(roles, own.roles);
  }
  network.grow(graph.heads);
  std::vector<CutPoint> points;
  for (size_t i = 0; i < roles.size(); ++i) {
    if (!network.contains(graph.heads[i])) continue;
    points.push_back(network.describe(graph.heads[i], roles[i].role, roles[i].stride));
  }
  if (!description.cut.empty()) {
    for (CutPoint& given : description.cut) {
      const auto same = std::ranges::find_if(
          points, [&](const CutPoint& point) { return point.node == given.node; });
      if (same != points.end()) {
        given = {given.tensor, given.node, same->role, same->stride, given.shape};
      }
    }
    return;
  }
  if (graph.heads.empty() && !network.tail_computes() && !description.epilogue) return;
  for (const ValueId id : network.ends()) {
    if (!contains(graph.heads, id)) {
      points.push_back(network.describe(id, Role::features, std::nullopt));
    }
  }
  description.cut = std::move(points);
  description.cut_reason = graph.heads.empty() ? "the last layers with weights end here; what "
                                                 "follows is not a known head, and runs as it is"
                                               : found[0].reason;
  for (Node& node : graph.nodes) {
    if (!network.contains(node.output)) node.origin.move_to(Zone::tail);
  }
}

void place_segments(Model& model) {
  Description& description = model.description;
  Graph& graph = model.graph;
  const Dataflow flow(graph);
  for (const Node& node : graph.nodes) {
    const auto is_lead = [&](ValueId id) {
      return flow.producer(id) != nullptr && flow.producer(id)->origin.zone() == Zone::lead;
    };
    const std::string& name = node.origin.sources.front();
    if (node.origin.zone() == Zone::network && std::ranges::any_of(node.inputs, is_lead) &&
        !contains(description.start_nodes, name)) {
      description.start_nodes.push_back(name);
    }
  }
  const std::vector<bool> repeats = description.views ? per_item_nodes(graph, *description.views)
                                                      : std::vector<bool>(graph.values.size());
  // Such a node takes the other parts of the user's node with it, so that named tensors cross.
  std::set<std::string> on_host;
  for (const Node& node : graph.nodes) {
    if (traits_of(node.op).host_only) on_host.insert(node.origin.sources.back());
  }
  renumber_segments(graph, [&](const Node& node) -> Segment {
    if (node.origin.zone() != Zone::network || on_host.contains(node.origin.sources.back())) {
      return {Device::host};
    }
    return {Device::npu, repeats[node.output] ? description.views->count : 1};
  });
}

}  // namespace edgewise
