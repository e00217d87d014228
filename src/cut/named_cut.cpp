#include "cut/named_cut.h"

#include <unordered_map>

#include "base/nearest.h"

namespace edgewise {
namespace {

struct Named {
  ValueId value;
  std::string tensor;
  std::string node;
};

class Resolver {
 public:
  explicit Resolver(const Import& import) : import_(import), graph_(import.model.graph) {
    for (ValueId id = 0; id < std::ssize(graph_.values); ++id) {
      if (graph_.constant(id) == nullptr && !graph_.values[id].name.empty()) {
        values_.emplace(graph_.values[id].name, id);
      }
    }
    for (const SourceNode& node : import.nodes) {
      nodes_.emplace(node.name, &node);
      for (const std::string& name : node.outputs) producers_.emplace(name, &node);
    }
  }

  std::vector<Diagnostic> errors;

  /// The tensors at which the network starts or ends.
  std::vector<Named> resolve(std::span<const std::string> words, bool starts) {
    flag_ = starts ? "--start-node-names" : "--end-node-names";
    std::vector<Named> found;
    for (const std::string& word : words) {
      // Names may hold commas, so only an unknown one is taken for a list.
      const bool whole =
          nodes_.contains(word) || producers_.contains(word) || values_.contains(word);
      for (const std::string_view name :
           whole ? std::vector<std::string_view>{word} : split(word, ',')) {
        if (whole || !trim(name).empty()) {
          add(std::string(whole ? name : trim(name)), starts, found);
        }
      }
    }
    return found;
  }

  void fail(std::string_view code, const std::string& name, const std::string& cause,
            std::string help, std::vector<std::string> nodes) {
    errors.push_back({Severity::error, std::string(code), cat(flag_, " has `", name, "`, ", cause),
                      std::move(nodes), std::move(help)});
  }

 private:
  std::optional<ValueId> value_of(const std::string& tensor) const {
    const auto alias = import_.aliases.find(tensor);
    const auto found = values_.find(alias != import_.aliases.end() ? alias->second : tensor);
    return found != values_.end() ? std::optional(found->second) : std::nullopt;
  }

  void add(const std::string& name, bool starts, std::vector<Named>& found) {
    const SourceNode* node = nodes_.contains(name) ? nodes_.at(name) : nullptr;
    const SourceNode* producer = producers_.contains(name) ? producers_.at(name) : nullptr;
    if (node == nullptr && producer == nullptr && !values_.contains(name)) {
      return fail_to_find(name);
    }
    if (node != nullptr && producer != nullptr && node != producer) {
      return fail("ambiguous-node"_code, name,
                  cat("which names both a node and the output of the node `", producer->name, "`"),
                  cat("give `", node->outputs[0], "` for the first or `", producer->name,
                      "` for the second"),
                  {node->name, producer->name});
    }
    const size_t before = found.size();
    bool computed = false;
    for (const std::string& tensor : node == nullptr ? std::vector{name}
                                     : starts        ? node->inputs
                                                     : node->outputs) {
      const std::optional<ValueId> id = value_of(tensor);
      computed = computed || id;
      const auto is_same = [&](const Named& other) { return other.value == id; };
      if (!id ||
          std::any_of(found.begin(), found.begin() + static_cast<int64_t>(before), is_same)) {
        continue;
      }
      found.push_back({*id, tensor,
                       node != nullptr       ? node->name
                       : producer != nullptr ? producer->name
                                             : name});
    }
    if (computed) return;
    fail("invalid-cut"_code, name,
         "which is constant, or follows a node whose shapes depend on the data",
         "name a node that the input passes through earlier; `edgewise inspect` proposes a cut",
         {name});
  }

  void fail_to_find(const std::string& name) {
    std::vector<std::string> namesakes;
    std::vector<std::string> known;
    for (const SourceNode& node : import_.nodes) {
      if (node.name.starts_with(name + "#")) namesakes.push_back(node.name);
      if (std::ranges::none_of(node.outputs, [&](const std::string& tensor) {
            return value_of(tensor).has_value();
          })) {
        continue;
      }
      known.push_back(node.name);
      std::copy_if(node.outputs.begin(), node.outputs.end(), std::back_inserter(known),
                   [&](const std::string& tensor) { return tensor != node.name; });
    }
    constexpr size_t most_shown = 8;
    if (!namesakes.empty()) {
      std::vector<std::string> choices;
      for (const std::string& own :
           std::span(namesakes).first(std::min(most_shown, namesakes.size()))) {
        choices.push_back(cat(own, " (gives ", nodes_.at(own)->outputs[0], ")"));
      }
      return fail("ambiguous-node"_code, name,
                  cat("which fits ", counted(namesakes.size(), "node")),
                  cat("give one of these, or its tensor: ", join(choices)), namesakes);
    }
    for (const Port& port : import_.model.description.inputs) known.push_back(port.name);
    const std::vector<std::string> nearest = nearest_names(name, known, 5);
    fail("unknown-node"_code, name, "which is not a node or tensor that the outputs need",
         cat("the nearest are: ", join(nearest)), nearest);
  }

  const Import& import_;
  const Graph& graph_;
  std::string_view flag_;
  std::unordered_map<std::string, ValueId> values_;
  std::unordered_map<std::string, const SourceNode*> nodes_;
  std::unordered_map<std::string, const SourceNode*> producers_;  ///< By tensor.
};

std::vector<ValueId> values_of(std::span<const Named> list) { return mapped(list, &Named::value); }

}  // namespace

void cut_at_names(Import& import, const CutNames& names) {
  auto& [description, graph] = import.model;
  Resolver resolver(import);
  const std::vector<Named> starts = resolver.resolve(names.starts, true);
  const std::vector<Named> ends = resolver.resolve(names.ends, false);
  const std::vector<bool> in_lead = needed_for(graph, values_of(starts));
  for (const Named& end : ends) {
    if (!in_lead[end.value] && !contains(graph.inputs, end.value)) {
      continue;
    }
    resolver.fail("invalid-cut"_code, end.node, "which does not come after the start",
                  "name a later end, or an earlier start", {end.node});
  }
  if (!resolver.errors.empty()) throw Error(std::move(resolver.errors));

  const std::vector<bool> in_network = needed_for(graph, values_of(ends));
  for (Node& node : graph.nodes) {
    if (!ends.empty() && !in_network[node.output]) node.origin.move_to(Zone::tail);
    if (in_lead[node.output]) node.origin.move_to(Zone::lead);
  }
  for (const Named& end : ends) {
    description.cut.push_back(
        {end.tensor, end.node, Role::features, std::nullopt, graph.shape(end.value)});
  }
}

bool has_layers_outside(const Graph& graph) {
  const Network network(graph);
  return std::ranges::any_of(graph.nodes, [&](const Node& node) {
    return node.origin.zone() != Zone::network && node.as<Conv>() != nullptr &&
           network.contains(node.output);
  });
}

}  // namespace edgewise
