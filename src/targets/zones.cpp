#include "targets/zones.h"

#include <set>

#include "base/nearest.h"
#include "ir/segments.h"

namespace edgewise {
namespace {

void check_names(const Graph& graph, const FitOptions& options) {
  if (options.run_on_cpu.empty() && options.run_on_npu.empty()) return;
  std::set<std::string> all;
  for (const Node& node : graph.nodes) {
    all.insert(node.origin.sources.begin(), node.origin.sources.end());
  }
  const std::vector<std::string> known(all.begin(), all.end());
  std::vector<Diagnostic> errors;
  for (const auto& [flag, names] : {std::pair{"--run-on-cpu", &options.run_on_cpu},
                                    std::pair{"--run-on-npu", &options.run_on_npu}}) {
    for (const std::string& name : *names) {
      if (all.contains(name) || contains(options.may_be_gone, name)) {
        continue;
      }
      errors.push_back({Severity::error,
                        std::string("unknown-node"_code),
                        cat(flag, " has `", name, "`, which is not a node that can be placed"),
                        {},
                        cat("`check --json` lists them; the nearest are `",
                            join(nearest_names(name, known, 3), "`, `"), "`")});
    }
  }
  if (!errors.empty()) throw Error(std::move(errors));
  for (const Node& node : graph.nodes) {
    if (stems_from(node, options.run_on_cpu) && stems_from(node, options.run_on_npu)) {
      throw Error("usage"_code,
                  "--run-on-cpu and --run-on-npu name the same node, or two that are fused",
                  "leave one of them out", node.origin.sources);
    }
  }
}

/// Parsing has put the operators that no NPU runs on the host, though they belong to the network.
std::vector<bool> network_values(const Model& model) {
  const auto& [description, graph] = model;
  std::set<std::string> host_only;
  std::vector<ValueId> ends = description.cut.empty() ? graph.results() : graph.heads;
  for (const Node& node : graph.nodes) {
    if (traits_of(node.op).host_only) host_only.insert(node.origin.sources.back());
    const std::string& name = graph.values[node.output].name;
    const auto ends_here = [&](const CutPoint& point) { return point.tensor == name; };
    if (graph.device(node) == Device::npu || std::ranges::any_of(description.cut, ends_here)) {
      ends.push_back(node.output);
    }
  }
  std::vector<bool> inside = needed_for(graph, ends);
  for (const Node& node : graph.nodes) {
    if (graph.device(node) == Device::host && !host_only.contains(node.origin.sources.back())) {
      inside[node.output] = false;
    }
  }
  return inside;
}

/// Whether the node only brings the input `port` into the type or the order that layers take.
bool converts(const Graph& graph, const Node& node, const Port& port) {
  if (const auto* cast = node.as<Cast>()) return cast->to == DType::float32;
  if (node.as<Transpose>() != nullptr || node.as<Reshape>() != nullptr) {
    const Shape& shape = graph.shape(node.output);
    return port.layout && shape.rank() == 4 &&
           as_nchw(shape, Layout::nchw).part(1, 4).product() == port.item_shape().product() &&
           image_layout(one_of(shape[0], shape));
  }
  return port.levels &&
         ((node.is(BinaryFunction::subtract) &&
           graph.number(node.inputs[1]) == static_cast<float>(port.levels->zero_point)) ||
          (node.is(BinaryFunction::multiply) &&
           graph.number(node.inputs[1]) == port.levels->scale()));
}

bool has_items_first(const Graph& graph, const Node& node, int32_t items) {
  const auto holds = [&](ValueId id) {
    return graph.constant(id) != nullptr ||
           (graph.shape(id).rank() > 0 && graph.shape(id)[0] == items);
  };
  return holds(node.output) && std::ranges::all_of(node.inputs, holds);
}

/// Takes the nodes that the user wants on the NPU into the network, with the tail that leads to
/// them.
void pull_into_network(Graph& graph, std::span<const std::string> names) {
  std::vector<ValueId> wanted;
  for (const Node& node : graph.nodes) {
    if (stems_from(node, names)) wanted.push_back(node.output);
  }
  const std::vector<bool> needed = needed_for(graph, wanted);
  std::vector<bool> after_network(graph.values.size());
  for (Node& node : graph.nodes) {
    const Zone own = node.origin.zone();
    const bool follows =
        std::ranges::any_of(node.inputs, [&](ValueId id) { return after_network[id]; });
    if ((own == Zone::tail && needed[node.output]) ||
        (own == Zone::lead && (follows || stems_from(node, names)))) {
      node.origin.move_to(Zone::network);
    }
    after_network[node.output] = node.origin.zone() != Zone::lead;
  }
}

/// In DETR's family a top-k picks the queries, and each layer after it samples the maps. The host
/// would have to step in for every one, so it takes them all if they are the smaller part.
void leave_queries_to_the_host(Graph& graph) {
  constexpr double largest_share = 0.3;
  const auto is_network = [&](const Node& node) { return graph.device(node) == Device::npu; };
  const auto choice = std::ranges::find_if(graph.nodes, [&](const Node& node) {
    return is_network(node) && node.as<TopK>() != nullptr;
  });
  if (choice == graph.nodes.end()) return;
  const std::vector<bool> follows = downstream_of(graph, {&choice->output, 1});
  int64_t macs = 0;
  bool samples = false;
  for (const Node& node : graph.nodes) {
    if (!follows[node.output]) continue;
    macs += count_macs(node.op, graph.types(node.inputs), graph.type(node.output));
    samples |= node.as<GridSample>() != nullptr;
  }
  if (!samples ||
      static_cast<double>(macs) > largest_share * static_cast<double>(cost_of(graph).macs)) {
    return;
  }
  const Dataflow flow(graph);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto readers = flow.consumers(node->output);
    const bool only_prepares =
        (traits_of(node->op).moves_data || node->as<Reduce>() != nullptr) && !readers.empty() &&
        std::ranges::all_of(readers,
                            [](const Node* one) { return one->origin.zone() == Zone::tail; });
    if (is_network(*node) && (follows[node->output] || only_prepares)) {
      node->origin.move_to(Zone::tail);
    }
  }
}

/// With `early`, host nodes that need nothing from the NPU run before it.
Graph segmented(Graph graph, bool early) {
  std::vector<Segment> kinds(graph.values.size());
  std::vector<bool> late(graph.values.size());
  for (Node& node : graph.nodes) {
    const Zone own = node.origin.zone();
    kinds[node.output] = graph.segments[node.origin.segment];
    late[node.output] = graph.device(node) == Device::npu || (own != Zone::lead && !early) ||
                        std::ranges::any_of(node.inputs, [&](ValueId id) { return late[id]; });
    // Only the order counts here: early, late, tail.
    node.origin.segment = own == Zone::tail ? 2 : static_cast<int32_t>(late[node.output]);
  }
  renumber_segments(graph, [&](const Node& node) { return kinds[node.output]; });
  return graph;
}

}  // namespace

bool stems_from(const Node& node, std::span<const std::string> names) {
  const std::vector<std::string>& sources = node.origin.sources;
  return std::find_first_of(sources.begin(), sources.end(), names.begin(), names.end()) !=
         sources.end();
}

Graph in_zones(const Model& model, const FitOptions& options) {
  Graph graph = model.graph;
  check_names(graph, options);
  const std::vector<bool> inside = network_values(model);
  std::vector<const Port*> converted(graph.values.size());
  for (size_t i = 0; i < graph.inputs.size(); ++i) {
    converted[graph.inputs[i]] = &model.description.inputs[i];
  }
  std::vector<ValueId> network;
  for (const Node& node : graph.nodes) {
    if (inside[node.output]) network.push_back(node.output);
  }
  const std::vector<bool> before_the_end = needed_for(graph, network);

  const int32_t items = model.description.views ? model.description.views->count : 1;
  for (Node& node : graph.nodes) {
    const Port* port = converted[node.inputs[0]];
    if (port != nullptr && converts(graph, node, *port)) converted[node.output] = port;
    if (!before_the_end[node.output]) {
      node.origin.move_to(Zone::tail);
    } else if (!inside[node.output] || converted[node.output] != nullptr) {
      node.origin.move_to(Zone::lead);
    } else if (stems_from(node, options.run_on_cpu)) {
      node.origin.move_to(Zone::asked);
    } else {
      const bool repeats =
          graph.segments[node.origin.segment].repeat > 1 && has_items_first(graph, node, items);
      node.origin.move_to(repeats ? Zone::per_item : Zone::network);
    }
  }
  graph.segments = zone_segments(items);
  if (options.rewrite) leave_queries_to_the_host(graph);
  pull_into_network(graph, options.run_on_npu);
  return graph;
}

void let_copies_follow(Graph& graph, std::span<const std::string> kept) {
  const Dataflow flow(graph);
  const auto is_off = [](const Node* node) {
    return node != nullptr &&
           (node->origin.zone() == Zone::evicted || node->origin.zone() == Zone::drawn);
  };
  const auto may_follow = [&](const Node& node) {
    return graph.device(node) == Device::npu && !stems_from(node, kept) &&
           (node.as<Reshape>() != nullptr || node.as<Transpose>() != nullptr ||
            node.as<Concat>() != nullptr);
  };
  for (Node& node : graph.nodes) {
    if (may_follow(node) &&
        std::ranges::any_of(node.inputs, [&](ValueId id) { return is_off(flow.producer(id)); })) {
      node.origin.move_to(Zone::drawn);
    }
  }
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const auto readers = flow.consumers(node->output);
    if (may_follow(*node) && !readers.empty() && std::ranges::all_of(readers, is_off)) {
      node->origin.move_to(Zone::drawn);
    }
  }
}

bool move_for_free(const Dataflow& flow, Node& node) {
  if (node.as<Reshape>() == nullptr) return false;
  const Node* producer = flow.producer(node.inputs[0]);
  const auto readers = flow.consumers(node.output);
  if (producer == nullptr || producer->origin.zone() == Zone::lead) {
    node.origin.move_to(Zone::lead);
  } else if (std::ranges::all_of(
                 readers, [](const Node* reader) { return reader->origin.zone() == Zone::tail; })) {
    node.origin.move_to(Zone::tail);
  } else if (producer->origin.zone() == Zone::per_item && node.origin.zone() != Zone::per_item) {
    node.origin.move_to(Zone::joint);
  } else {
    return false;
  }
  return true;
}

void zones_to_segments(Graph& graph) {
  Graph early = segmented(graph, true);
  graph = segmented(std::move(graph), false);
  if (early.segments.size() < graph.segments.size()) graph = std::move(early);
  graph = pruned(std::move(graph));
}

}  // namespace edgewise
