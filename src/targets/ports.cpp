#include <map>

#include "passes/rules.h"
#include "targets/legalize.h"

namespace edgewise {
namespace {

Shape plain_form(const Shape& shape, int64_t batch) {
  const Shape rest = shape.rank() > 0 && shape[0] == batch ? shape.part(1, shape.rank()) : shape;
  const int merged = std::max(rest.rank() - 2, 1);
  Shape plain{batch, rest.part(0, std::min(merged, rest.rank())).product()};
  for (int axis = merged; plain.rank() < 4; ++axis) {
    plain.push_back(axis < rest.rank() ? rest[axis] : 1);
  }
  return plain;
}

Origin in_zone(Origin origin, Zone zone) {
  origin.move_to(zone);
  return origin;
}

class Reshaper {
 public:
  Reshaper(const Graph& graph, const Chip& chip)
      : old_(graph), flow_(graph), chip_(chip), graph_(graph) {}

  /// Null if all tensors are fit to cross.
  std::optional<Graph> run() {
    graph_.nodes.clear();
    for (Node node : old_.nodes) {
      for (ValueId& id : node.inputs) id = as_read_from(id, node.origin);
      graph_.nodes.push_back(std::move(node));
    }
    for (ValueId& id : graph_.outputs) {
      if (const Node* producer = flow_.producer(id)) {
        id = as_read_from(id, in_zone(producer->origin, Zone::tail));
      }
    }
    if (graph_.nodes.size() == old_.nodes.size()) return std::nullopt;
    return rewrite(std::move(graph_), std::array{Rule{"merge-reshapes", rules::merge_reshapes}});
  }

 private:
  ValueId as_read_from(ValueId id, const Origin& reader) {
    const Node* producer = flow_.producer(id);
    const Origin maker = producer != nullptr ? producer->origin : in_zone(reader, Zone::lead);
    const Segment& from = old_.segments[maker.segment];
    const Segment& to = old_.segments[reader.segment];
    if (old_.constant(id) != nullptr || from.device == to.device) return id;
    const auto [known, is_new] = crossed_.emplace(std::pair{id, reader.segment}, id);
    const int32_t items = std::max(from.repeat, to.repeat);
    const Shape plain = plain_form(old_.shape(id), items);
    const auto faults = [&](const Shape& shape) {
      const std::vector types{old_.type(id).with_shape(one_of(items, shape))};
      return broken_limits(chip_,
                           to.device == Device::npu ? Boundary{types, {}} : Boundary{{}, types})
          .size();
    };
    if (is_new && faults(plain) < faults(old_.shape(id))) {
      known->second =
          reshaped(reshaped(id, plain, maker), old_.shape(id), {maker.sources, reader.segment});
    }
    return known->second;
  }

  ValueId reshaped(ValueId id, const Shape& shape, const Origin& origin) {
    const auto result = static_cast<ValueId>(graph_.values.size());
    graph_.values.push_back({{}, graph_.type(id).with_shape(shape), {}, {}, {}});
    graph_.nodes.push_back({Reshape{shape}, {id}, result, origin});
    return result;
  }

  const Graph& old_;
  Dataflow flow_;
  const Chip& chip_;
  Graph graph_;
  std::map<std::pair<ValueId, int32_t>, ValueId> crossed_;
};

size_t refused_reshapes(const Graph& graph, const Chip& chip) {
  const Dataflow flow(graph);
  return std::ranges::count_if(graph.nodes, [&](const Node& node) {
    return node.as<Reshape>() != nullptr && graph.device(node) == Device::npu &&
           keeps_off_the_npu(broken_limits(chip, Site(graph, flow, node)));
  });
}

}  // namespace

void reshape_at_ports(Graph& graph, const Chip& chip) {
  std::optional<Graph> reshaped = Reshaper(graph, chip).run();
  if (reshaped && refused_reshapes(*reshaped, chip) <= refused_reshapes(graph, chip)) {
    graph = std::move(*reshaped);
  }
}

}  // namespace edgewise
