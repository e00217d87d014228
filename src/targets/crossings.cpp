#include "targets/zones.h"

#include <limits>

namespace edgewise {
namespace {

/// A minimum cut by augmenting paths. Most have little in common, so one search serves many.
class FlowNetwork {
 public:
  static constexpr int source = 0;
  static constexpr int sink = 1;
  static constexpr int unbounded = std::numeric_limits<int>::max() / 2;

  int add_vertex() {
    leaving_.emplace_back();
    return static_cast<int>(leaving_.size() - 1);
  }

  void connect(int from, int to, int capacity) {
    leaving_[from].push_back(edges_.size());
    edges_.push_back({to, capacity});
    leaving_[to].push_back(edges_.size());
    edges_.push_back({from, 0});
  }

  /// For each vertex, whether it is on the source's side of the cut that is nearest to the source.
  std::vector<bool> cut() {
    while (true) {
      std::vector<size_t> entered_by(leaving_.size());
      std::vector<bool> reached = search(entered_by);
      if (!reached[sink]) return reached;
      for (const size_t back : leaving_[sink]) {
        if (reached[edges_[back].to]) augment(back ^ 1, entered_by);
      }
    }
  }

 private:
  /// Each is followed by its reverse.
  struct Edge {
    int to;
    int room;
  };

  /// Along the search's path that ends in the edge `last`, unless another has filled it.
  void augment(size_t last, std::span<const size_t> entered_by) {
    std::vector path{last};
    while (edges_[path.back()].room > 0 && edges_[path.back() ^ 1].to != source) {
      path.push_back(entered_by[edges_[path.back() ^ 1].to]);
    }
    if (edges_[path.back()].room == 0) return;
    for (const size_t index : path) {
      --edges_[index].room;
      ++edges_[index ^ 1].room;
    }
  }

  std::vector<bool> search(std::vector<size_t>& entered_by) const {
    std::vector<bool> reached(leaving_.size());
    reached[source] = true;
    std::vector queue{source};
    for (size_t next = 0; next < queue.size(); ++next) {
      for (const size_t index : leaving_[queue[next]]) {
        const Edge& edge = edges_[index];
        if (edge.room == 0 || reached[edge.to]) continue;
        reached[edge.to] = true;
        entered_by[edge.to] = index;
        if (edge.to != sink) queue.push_back(edge.to);
      }
    }
    return reached;
  }

  std::vector<Edge> edges_;
  std::vector<std::vector<size_t>> leaving_{2};
};

}  // namespace

void minimize_crossings(Graph& graph, std::span<const std::string> pinned) {
  FlowNetwork network;
  // These have no vertex, because their tensors cross wherever the network is cut.
  std::vector<std::optional<int>> vertices(graph.values.size());
  for (const Node& node : graph.nodes) {
    const Zone own = node.origin.zone();
    if (own == Zone::lead || own == Zone::joint || own == Zone::tail) continue;
    if (graph.device(node) == Device::host) {
      vertices[node.output] = FlowNetwork::source;
    } else if (stems_from(node, pinned) ||
               count_macs(node.op, graph.types(node.inputs), graph.type(node.output)) > 0) {
      vertices[node.output] = FlowNetwork::sink;
    } else {
      vertices[node.output] = network.add_vertex();
    }
  }
  // A tensor crosses once, however many nodes on either side touch it.
  const Dataflow flow(graph);
  for (const Node& node : graph.nodes) {
    const auto readers = flow.consumers(node.output);
    std::vector<const Node*> touching(readers.begin(), readers.end());
    touching.push_back(&node);
    const int entry = network.add_vertex();
    const int exit = network.add_vertex();
    network.connect(entry, exit, 1);
    for (const Node* other : touching) {
      if (!vertices[node.output] || !vertices[other->output]) continue;
      network.connect(*vertices[other->output], entry, FlowNetwork::unbounded);
      network.connect(exit, *vertices[other->output], FlowNetwork::unbounded);
    }
  }
  const std::vector<bool> on_host = network.cut();
  for (Node& node : graph.nodes) {
    if (graph.device(node) == Device::npu && on_host[*vertices[node.output]]) {
      node.origin.move_to(Zone::drawn);
    }
  }
}

}  // namespace edgewise
