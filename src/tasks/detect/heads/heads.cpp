#include "tasks/detect/heads/heads.h"

#include <map>
#include <numeric>

#include "cut/views.h"
#include "tasks/detect/heads/level_proof.h"
#include "tasks/detect/heads/selection.h"

namespace edgewise {
namespace {

using Values = std::vector<ValueId>;

/// The ends in groups, of which no two meet in the tail.
std::vector<Values> groups_that_meet(const Graph& graph, const Network& network,
                                     const Values& ends) {
  std::vector<ValueId> parent(graph.values.size());
  std::iota(parent.begin(), parent.end(), 0);
  const auto root = [&](ValueId id) {
    while (parent[id] != id) id = parent[id] = parent[parent[id]];
    return id;
  };
  for (const Node& node : graph.nodes) {
    for (const ValueId id : node.inputs) {
      if (!network.contains(node.output) && graph.constant(id) == nullptr) {
        parent[root(id)] = root(node.output);
      }
    }
  }
  std::map<ValueId, Values> by_root;
  for (const ValueId id : ends) by_root[root(id)].push_back(id);
  std::vector<Values> groups;
  groups.reserve(by_root.size());
  for (auto& [id, group] : by_root) groups.push_back(std::move(group));
  return groups;
}

/// Proves as many of `scales` as it can, in whichever order the tail lists them, and leaves the
/// rest.
Heads prove_levels(std::vector<Scale>& scales, LevelProver& prover,
                   std::span<const int64_t> mask_counts) {
  Heads heads;
  int64_t row = 0;
  for (size_t next = 0; next < scales.size();) {
    std::optional<Detector> level;
    for (const Detector& reading : possible_readings(scales[next], mask_counts)) {
      level = prover.prove(reading, row);
      if (level && heads.add_level(*level)) break;
      level.reset();
    }
    if (level) {
      row += level->grids[0].cells() * level->grids[0].anchors;
      scales.erase(scales.begin() + static_cast<int64_t>(next));
    }
    next = level ? 0 : next + 1;
  }
  return heads;
}

class Recogniser {
 public:
  Recogniser(const Model& model, InputSize input)
      : model_(model), graph_(model.graph), input_(input), batch_(batch_at_ends(model)) {
    Network grown(graph_);
    grown.grow();
    Values maps = only_maps(grown.ends());
    const auto finer = [&](ValueId a, ValueId b) {
      return graph_.shape(a)[2] > graph_.shape(b)[2];
    };
    std::sort(maps.begin(), maps.end(), finer);
    if (maps.size() < 2 || !finer(maps[0], maps[1])) return;
    prototypes_ = maps[0];
    mask_counts_ = {graph_.shape(maps[0])[1]};
  }

  std::vector<RecognisedHeads> run(const Network& network) const {
    constexpr size_t most_tried = 8;
    const Values ends = only_maps(network.ends());
    std::vector<Values> groups = groups_that_meet(graph_, network, ends);
    std::stable_sort(groups.begin(), groups.end(),
                     [](const Values& a, const Values& b) { return a.size() > b.size(); });
    std::vector<RecognisedHeads> found;
    for (const Values& group : std::span(groups).first(std::min(groups.size(), most_tried))) {
      if (auto heads = attempt(group)) found.push_back(std::move(*heads));
    }
    // Boxes and scores may leave the model apart, or each stride on its own.
    if (groups.size() > 1 &&
        (found.empty() || (found.size() > 1 && found[0].detector.strides.size() == 1))) {
      if (auto joined = attempt(ends)) return {std::move(*joined)};
    }
    return found;
  }

 private:
  Values only_maps(Values values) const {
    std::erase_if(values, [&](ValueId id) {
      const Type& type = graph_.type(id);
      return type.dtype != DType::float32 || type.shape.rank() != 4 || type.shape[0] != batch_ ||
             type.elements() == 0;
    });
    return values;
  }

  std::optional<RecognisedHeads> attempt(const Values& ends) const try {
    std::vector<HeadMap> maps;
    for (const ValueId id : ends) maps.push_back(HeadMap::whole(id, graph_.shape(id)));
    std::vector<Scale> scales = group_by_scale(maps, input_);
    const TailProber tail(model_, ends, batch_);
    if (!tail.has_tables()) return std::nullopt;
    LevelProver prover(tail, ends, input_);
    RecognisedHeads heads{prove_levels(scales, prover, mask_counts_)};
    Detector& detector = heads.detector;
    // A tail that makes the masks itself also reads the prototypes.
    const bool prototypes_are_left =
        detector.masks && scales.size() == 1 && scales[0].maps.size() == 1;
    if (detector.grids.empty() || !(scales.empty() || prototypes_are_left)) return std::nullopt;
    detector.batch = batch_;
    const SelectionProof proof = tail.selects()
                                     ? prove_selection(detector, model_, tail, ends, input_)
                                     : SelectionProof::proven;
    if (proof == SelectionProof::contradicted) return std::nullopt;
    heads.selection_unproven = proof == SelectionProof::open;
    heads.number_heads();
    if (detector.masks) heads.values.push_back(prototypes_);
    return heads;
  } catch (const Invalid&) {
    return std::nullopt;  // A tail that cannot take any logits, because it indexes with them, say.
  }

  const Model& model_;
  const Graph& graph_;
  InputSize input_;
  int32_t batch_;
  /// If one map is finer than all others after the last activations, it may hold mask prototypes.
  ValueId prototypes_ = 0;
  std::vector<int64_t> mask_counts_;
};

}  // namespace

std::optional<InputSize> image_input(const Description& description) {
  if (description.inputs.empty() || !description.inputs[0].map_layout()) return std::nullopt;
  const auto [channels, height, width] = description.inputs[0].image_size();
  return InputSize{width, height};
}

std::vector<RecognisedHeads> recognise_detectors(const Model& model) {
  const std::optional<InputSize> input = image_input(model.description);
  if (!input) return {};
  const Recogniser recogniser(model, *input);
  Network network(model.graph);
  std::vector<RecognisedHeads> found = recogniser.run(network);
  if (!found.empty()) return found;
  // Some heads pass their distances through a ReLU.
  const Values last_layers = network.ends();
  network.grow();
  return network.ends() == last_layers ? found : recogniser.run(network);
}

}  // namespace edgewise
