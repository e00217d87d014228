#include "runtime/memory_plan.h"

#include <numeric>
#include <utility>

#include "runtime/arena.h"
#include "runtime/steps/copies.h"

namespace edgewise::runtime {
namespace {

class Placer {
 public:
  Placer(const Graph& graph, std::span<const Launch> launches)
      : graph_(graph),
        launches_(launches),
        places_(graph.values.size()),
        pitches_(graph.values.size()),
        makers_(graph.values.size()),
        must_be_dense_(graph.values.size()),
        is_idle_(launches.size()) {
    for (ValueId id = 0; id < std::ssize(places_); ++id) {
      places_[id] = {id, 0};
      pitches_[id] = dense_pitch(graph.type(id));
    }
    for (const ValueId id : graph.results()) must_be_dense_[id] = true;
    for (const Launch& launch : launches) {
      makers_[launch.output] = &launch;
      if (takes_pitches(graph, *launch.node)) continue;
      for (const ValueId id : launch.inputs) must_be_dense_[id] = true;
      must_be_dense_[launch.output] = true;
    }
  }

  MemoryPlan run(bool views) {
    // Backwards, so that a concatenation has its own place before its parts get theirs.
    for (size_t index = launches_.size(); views && index-- > 0;) {
      if (launches_[index].node->as<Concat>() != nullptr) gather_parts(index);
    }
    for (size_t index = 0; index < launches_.size(); ++index) find_view(index, views);
    std::vector<Lifetime> buffers = lifetimes([&](ValueId id) { return places_[id].base; });
    if (views) reuse_residuals(buffers);

    const ArenaPlan plan = plan_arena(buffers);
    for (Place& place : places_) {
      if (makers_[place.base] == nullptr) continue;
      place = {Place::arena, plan.offsets[place.base] + place.offset};
    }
    const int64_t live = most_alive(lifetimes([&](ValueId id) { return unshaped(id); }));
    return {std::move(places_), std::move(pitches_), std::move(is_idle_), plan.bytes, live};
  }

 private:
  bool is_reshape(const Node& node) const {
    return node.as<Reshape>() != nullptr &&
           graph_.type(node.output).stored_like(graph_.type(node.inputs[0]));
  }
  ValueId unshaped(ValueId id) const {
    while (makers_[id] != nullptr && is_reshape(*makers_[id]->node)) id = makers_[id]->inputs[0];
    return id;
  }
  bool is_placed(ValueId id) const { return places_[id].base != id; }

  /// Makes `part` a stretch of `whole`, if all who touch it can take that.
  bool embed(ValueId part, ValueId whole, const Stretch& stretch) {
    const bool has_gaps = stretch.rows > 1;
    if (is_placed(part) || !graph_.type(part).stored_like(graph_.type(whole)) ||
        (has_gaps && (!stretch.of_last_axis || must_be_dense_[part]))) {
      return false;
    }
    places_[part] = {places_[whole].base, places_[whole].offset + stretch.offset};
    if (has_gaps) pitches_[part] = pitches_[whole];
    return true;
  }

  void gather_parts(size_t index) {
    const Launch& launch = launches_[index];
    const std::vector<Stretch> parts = parts_of(graph_, *launch.node);
    size_t gathered = 0;
    for (size_t i = 0; i < parts.size(); ++i) {
      const ValueId part = unshaped(launch.inputs[i]);
      if (makers_[part] != nullptr && embed(part, launch.output, parts[i])) ++gathered;
    }
    is_idle_[index] = gathered == parts.size();
  }

  void find_view(size_t index, bool views) {
    const Launch& launch = launches_[index];
    if (is_reshape(*launch.node)) {
      places_[launch.output] = places_[launch.inputs[0]];
      is_idle_[index] = true;
    } else if (graph_.type(launch.output).elements() == 0) {
      is_idle_[index] = true;
    } else if (const auto stretch = stretch_of(graph_, *launch.node); stretch && views) {
      is_idle_[index] = embed(launch.output, launch.inputs[0], *stretch);
    }
  }

  /// For each value that is the `owner` of some. The others take no bytes.
  std::vector<Lifetime> lifetimes(FunctionRef<ValueId(ValueId)> owner) const {
    std::vector<Lifetime> all(places_.size());
    for (int64_t index = 0; index < std::ssize(launches_); ++index) {
      for (const ValueId id : launches_[index].inputs) all[owner(id)].last = index;
      const ValueId id = owner(launches_[index].output);
      if (all[id].bytes == 0 && makers_[id] != nullptr) all[id] = {graph_.type(id).bytes(), index};
      all[id].last = index;
    }
    for (const ValueId id : graph_.results()) all[owner(id)].last = std::ssize(launches_);
    return all;
  }

  /// Each sum is stored just after its residual was read, so a dying residual can be overwritten.
  void reuse_residuals(std::vector<Lifetime>& buffers) {
    std::vector<ValueId> merged(places_.size());  // Each base's, which is itself or an earlier one.
    std::iota(merged.begin(), merged.end(), 0);
    for (int64_t index = 0; index < std::ssize(launches_); ++index) {
      const Launch& launch = launches_[index];
      const Type& result = graph_.type(launch.output);
      const auto base_of = [&](ValueId id) { return merged[places_[id].base]; };
      const auto residual = std::ranges::find_if(launch.fused, [&](const Fused& fused) {
        if (!fused.operand) return false;
        const Type& type = graph_.type(*fused.operand);
        const ValueId base = base_of(*fused.operand);
        return buffers[base].last == index && buffers[base].bytes == result.bytes() &&
               type.bytes() == result.bytes() && type.elements() == result.elements() &&
               std::ranges::count(launch.inputs, base, base_of) == 1;
      });
      if (residual == launch.fused.end() || is_placed(launch.output)) continue;
      const ValueId base = base_of(residual->operand.value());
      buffers[base].last = std::exchange(buffers[launch.output], {}).last;
      merged[launch.output] = base;
    }
    for (Place& place : places_) place.base = merged[place.base];
  }

  const Graph& graph_;
  std::span<const Launch> launches_;
  std::vector<Place> places_;  ///< Until the arena is planned, a value may be its own base.
  std::vector<int64_t> pitches_;
  std::vector<const Launch*> makers_;
  std::vector<bool> must_be_dense_;
  std::vector<bool> is_idle_;
};

}  // namespace

MemoryPlan place_values(const Graph& graph, std::span<const Launch> launches, bool views) {
  return Placer(graph, launches).run(views);
}

}  // namespace edgewise::runtime
