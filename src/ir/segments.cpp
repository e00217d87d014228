#include "ir/segments.h"

#include <algorithm>
#include <set>

namespace edgewise {
namespace {

void sort_by_segment(std::vector<Node>& nodes) {
  const auto segment = [](const Node& node) { return node.origin.segment; };
  // They mostly are in order, and a merge sort would still move each node many times.
  if (!std::ranges::is_sorted(nodes, {}, segment)) std::ranges::stable_sort(nodes, {}, segment);
}

}  // namespace

std::vector<Segment> zone_segments(int32_t items) {
  std::vector<Segment> segments(static_cast<size_t>(Zone::tail) + 1, {Device::host});
  segments[static_cast<size_t>(Zone::network)] = {Device::npu};
  segments[static_cast<size_t>(Zone::per_item)] = {Device::npu, items};
  return segments;
}

void renumber_segments(Graph& graph, FunctionRef<Segment(const Node&)> kind_of) {
  sort_by_segment(graph.nodes);
  std::vector<Segment> segments;
  std::vector<int32_t> made_in(graph.values.size());
  int32_t earliest = 0;  // Nothing moves ahead of the nodes of an earlier segment.
  int32_t previous = 0;
  for (Node& node : graph.nodes) {
    if (node.origin.segment != previous) {
      earliest = std::max(static_cast<int32_t>(segments.size()) - 1, 0);
    }
    previous = node.origin.segment;
    int32_t index = earliest;
    for (const ValueId id : node.inputs) index = std::max(index, made_in[id]);
    const Segment kind = kind_of(node);
    while (index < std::ssize(segments) && segments[index] != kind) ++index;
    if (index == std::ssize(segments)) segments.push_back(kind);
    node.origin.segment = made_in[node.output] = index;
  }
  if (segments.empty()) segments.emplace_back();
  graph.segments = std::move(segments);
  sort_by_segment(graph.nodes);
}

std::vector<Crossings> crossings(const Graph& graph) {
  const Dataflow flow(graph);
  std::vector<Crossings> all(graph.segments.size());
  std::set<std::pair<int32_t, ValueId>> taken;
  for (const Node& node : graph.nodes) {
    const int32_t segment = node.origin.segment;
    const auto is_elsewhere = [&](const Node* other) {
      return other == nullptr || other->origin.segment != segment;
    };
    for (const ValueId id : node.inputs) {
      if (graph.constant(id) == nullptr && is_elsewhere(flow.producer(id)) &&
          taken.emplace(segment, id).second) {
        all[segment].inputs.push_back(id);
      }
    }
    const auto readers = flow.consumers(node.output);
    if (std::count(graph.outputs.begin(), graph.outputs.end(), node.output) > 0 ||
        std::any_of(readers.begin(), readers.end(), is_elsewhere)) {
      all[segment].outputs.push_back(node.output);
    }
  }
  return all;
}

}  // namespace edgewise
