#include "tasks/detect/heads/heads.h"

namespace edgewise {
namespace {

/// An auxiliary branch either has a stem of its own besides the main one, or else it leaves the
/// network early and so costs less.
auto claim_to_be_main(const Graph& graph, const RecognisedHeads& heads) {
  const std::vector<bool> needed = needed_for(graph, heads.values);
  std::vector<bool> after_layer(graph.values.size());
  int stems = 0;
  int64_t macs = 0;
  for (const Node& node : graph.nodes) {
    const bool fed = std::ranges::any_of(node.inputs, [&](ValueId id) { return after_layer[id]; });
    const int64_t own = needed[node.output]
                            ? count_macs(node.op, graph.types(node.inputs), graph.type(node.output))
                            : 0;
    after_layer[node.output] = fed || own > 0;
    if (own > 0 && !fed) ++stems;
    macs += own;
  }
  return std::pair(-stems, macs);
}

}  // namespace

RecognisedHeads choose_main_head(Model& model, std::vector<RecognisedHeads> found,
                                 bool keep_outputs, Reporter& reporter) {
  if (found.size() == 1) return std::move(found[0]);
  auto& [description, graph] = model;
  const RecognisedHeads& main = *std::max_element(
      found.begin(), found.end(), [&](const RecognisedHeads& a, const RecognisedHeads& b) {
        return claim_to_be_main(model.graph, a) < claim_to_be_main(model.graph, b);
      });
  const std::vector<bool> for_main = needed_for(graph, main.values);
  std::vector<ValueId> auxiliary;
  for (const RecognisedHeads& other : found) {
    const bool same_job = other.detector.classes == main.detector.classes &&
                          other.detector.task == main.detector.task;
    const bool feeds_main = std::ranges::any_of(
        other.values, [&](ValueId id) { return for_main[id] && !contains(main.values, id); });
    if (!same_job || feeds_main ||
        claim_to_be_main(graph, other) == claim_to_be_main(graph, main)) {
      continue;
    }
    for (const Grid& grid : other.detector.grids) {
      for (const Strip& strip : grid.strips) auxiliary.push_back(other.values[strip.head]);
    }
  }
  const std::vector<bool> from_auxiliary = downstream_of(graph, auxiliary);
  const std::vector<bool> from_main = downstream_of(graph, main.values);
  const auto is_auxiliary = [&](ValueId id) { return from_auxiliary[id] && !from_main[id]; };
  if (keep_outputs || description.epilogue || std::ranges::none_of(graph.outputs, is_auxiliary)) {
    reporter.note(
        "auxiliary-dropped"_code,
        cat("the model has ", found.size(),
            " detector heads; all outputs stay, and decoding reads the head that ends at `",
            graph.values[main.values[0]].name, "`"));
    return main;
  }
  std::vector<std::string> names;
  for (size_t index = graph.outputs.size(); index-- > 0;) {
    if (!is_auxiliary(graph.outputs[index])) continue;
    const auto at = static_cast<int32_t>(index);
    names.insert(names.begin(), description.outputs[index].name);
    description.dropped_outputs.insert(description.dropped_outputs.begin(), {names.front(), at});
    description.outputs.erase(description.outputs.begin() + at);
    graph.outputs.erase(graph.outputs.begin() + at);
  }
  reporter.note(
      "auxiliary-dropped"_code,
      cat("dropping the auxiliary training head and its ",
          names.size() == 1 ? "output " : "outputs ", join(names), "; the main head stays"),
      "--keep-outputs keeps it");
  return main;
}

}  // namespace edgewise
