#include "targets/legalize.h"
#include "base/rewrite_log.h"

namespace edgewise {
namespace {

/// Copies `part` into `b` with these inputs, and gives the new number of each of its values.
/// `replacement` may give another graph to stand for a node.
std::vector<ValueId> splice(Builder& b, const Graph& part, std::span<const ValueId> inputs,
                            FunctionRef<std::optional<Graph>(const Node&)> replacement = {}) {
  std::vector<ValueId> ids(part.values.size());
  for (size_t i = 0; i < inputs.size(); ++i) ids[part.inputs[i]] = inputs[i];
  const auto keep_name = [&](ValueId id) {
    Value& value = b.graph.values[ids[id]];
    const Value& old = part.values[id];
    if (!value.name.empty()) return;
    value = {old.name, value.type, value.constant, old.source_shape, old.source_order};
  };
  for (ValueId id = 0; id < std::ssize(ids); ++id) {
    if (part.constant(id) == nullptr) continue;
    ids[id] = b.constant(*part.constant(id));
    keep_name(id);
  }
  for (const ValueId id : part.inputs) keep_name(id);
  for (const Node& node : part.nodes) {
    const std::optional<Graph> other = replacement ? replacement(node) : std::nullopt;
    std::vector<ValueId> operands;
    for (const ValueId id : node.inputs) {
      if (!other || part.constant(id) == nullptr) operands.push_back(ids[id]);
    }
    b.origin = node.origin;
    ids[node.output] = other ? splice(b, *other, operands)[other->outputs[0]]
                             : b.add(node.op, operands, part.type(node.output));
    keep_name(node.output);
  }
  return ids;
}

Graph with_replacements(const Graph& graph,
                        FunctionRef<std::optional<Graph>(const Node&)> replacement) {
  Builder b;
  b.graph.segments = graph.segments;
  for (const ValueId id : graph.inputs) b.input({}, graph.type(id));
  const std::vector<ValueId> ids = splice(b, graph, std::vector(b.graph.inputs), replacement);
  for (const ValueId id : graph.outputs) b.graph.outputs.push_back(ids[id]);
  for (const ValueId id : graph.heads) b.graph.heads.push_back(ids[id]);
  return pruned(std::move(b.graph));
}

/// What the legalization makes of the node, as a graph whose inputs are the node's computed ones.
std::optional<Graph> alone(const Graph& graph, Node node, Legalization legalization) {
  Builder b;
  b.graph.segments = graph.segments;
  b.origin = node.origin;
  for (ValueId& id : node.inputs) {
    id = graph.constant(id) != nullptr ? b.constant(*graph.constant(id))
                                       : b.input({}, graph.type(id));
  }
  node.output = b.add(node.op, node.inputs);
  const std::optional<ValueId> result = apply(legalization, b, node);
  if (!result) return std::nullopt;
  b.graph.outputs = {*result};
  Graph part = pruned(std::move(b.graph));
  const int32_t items = graph.segments[node.origin.segment].repeat;
  for (const Node& made : part.nodes) {
    const Shape& shape = part.shape(made.output);
    if (items > 1 && (shape.rank() == 0 || shape[0] != items)) return std::nullopt;
  }
  return part;
}

template <class Check, class Subject>
std::vector<Broken> broken_by(const Chip& chip, const Subject& subject) {
  std::vector<Broken> broken;
  for (const Limit& limit : chip.limits) {
    const auto* check = std::get_if<Check>(&limit.check);
    if (Breach found = check != nullptr ? (*check)(subject) : std::nullopt) {
      broken.push_back({&limit, std::move(*found)});
    }
  }
  return broken;
}

std::vector<Legalization> legalizations_for(std::span<const Broken> broken) {
  std::vector<Legalization> legalizations;
  for (const Broken& one : broken) {
    for (const Legalization legalization : one.limit->legalizations) {
      if (one.keeps_off_the_npu() && !contains(legalizations, legalization)) {
        legalizations.push_back(legalization);
      }
    }
  }
  return legalizations;
}

/// The values that may hold a mask's huge numbers.
std::vector<bool> masked_values(const Graph& graph) {
  constexpr float moderate = 1000;
  const auto is_huge = [](float x) { return std::abs(x) > moderate; };
  std::vector<bool> masked(graph.values.size());
  for (const Node& node : graph.nodes) {
    if (node.as<Binary>() == nullptr && node.as<Select>() == nullptr && !keeps_scale(node.op)) {
      continue;
    }
    const auto brings_mask = [&](ValueId id) {
      const Tensor* tensor = graph.constant(id);
      if (tensor == nullptr || tensor->type().dtype != DType::float32) return bool{masked[id]};
      return std::any_of(tensor->values<float>().begin(), tensor->values<float>().end(), is_huge);
    };
    masked[node.output] = (node.as<Pad>() != nullptr && is_huge(node.as<Pad>()->value)) ||
                          std::ranges::any_of(node.inputs, brings_mask);
  }
  return masked;
}

/// A search, depth first, for the legalizations under which one node fits.
class Legalizer {
 public:
  explicit Legalizer(const Chip& chip) : chip_(chip) {}

  std::optional<std::pair<Graph, Legalization>> run(const Graph& graph, const Node& node,
                                                    std::span<const Broken> broken, int depth = 0) {
    for (const Legalization legalization : legalizations_for(broken)) {
      if (depth == most_depth || dead_ends_ >= most_dead_ends) break;
      std::optional<Graph> part = alone(graph, node, legalization);
      if (!part) continue;
      if ((part = fitted(*part, depth + 1))) return {{std::move(*part), legalization}};
      ++dead_ends_;
    }
    return std::nullopt;
  }

 private:
  // Two legalizations may undo each other, so the search needs bounds.
  static constexpr int most_depth = 10;
  static constexpr int most_dead_ends = 400;

  std::optional<Graph> fitted(const Graph& part, int depth) {
    const Dataflow flow(part);
    bool fits = true;
    Graph result = with_replacements(part, [&](const Node& node) -> std::optional<Graph> {
      // Reshapes mostly cancel with those of the neighbours, and are judged after that.
      if (!fits || node.as<Reshape>() != nullptr) return std::nullopt;
      const std::vector<Broken> broken = broken_limits(chip_, Site(part, flow, node));
      if (!keeps_off_the_npu(broken)) return std::nullopt;
      auto legalized = run(part, node, broken, depth);
      fits = legalized.has_value();
      return legalized ? std::optional(std::move(legalized->first)) : std::nullopt;
    });
    return fits ? std::optional(std::move(result)) : std::nullopt;
  }

  const Chip& chip_;
  int dead_ends_ = 0;
};

}  // namespace

std::vector<Broken> broken_limits(const Chip& chip, const Site& site) {
  return broken_by<NodeCheck>(chip, site);
}

std::vector<Broken> broken_limits(const Chip& chip, const Boundary& boundary) {
  return broken_by<BoundaryCheck>(chip, boundary);
}

Graph legalize_nodes(const Graph& graph, const Chip& chip,
                     FunctionRef<bool(const Node&)> may_legalize,
                     FunctionRef<void(const Node&, Legalization)> on_legalized) {
  const Dataflow flow(graph);
  const std::vector<bool> masked = masked_values(graph);
  return with_replacements(graph, [&](const Node& node) -> std::optional<Graph> {
    // In parts, these take a difference, and a mask would swallow the other operand.
    if (masked[node.output] &&
        (node.is(BinaryFunction::maximum) || node.is(BinaryFunction::minimum))) {
      return std::nullopt;
    }
    if (graph.device(node) == Device::host || !may_legalize(node)) return std::nullopt;
    auto legalized = Legalizer(chip).run(graph, node, broken_limits(chip, Site(graph, flow, node)));
    if (!legalized || !RewriteLog::allows(name_of(legalized->second), node.origin.sources)) {
      return std::nullopt;
    }
    RewriteLog::record(name_of(legalized->second), node.origin.sources);
    on_legalized(node, legalized->second);
    return std::move(legalized->first);
  });
}

}  // namespace edgewise
