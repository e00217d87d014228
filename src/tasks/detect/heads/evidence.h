#pragma once

#include <functional>
#include <map>

#include "tasks/detect/heads/head_map.h"

namespace edgewise {

/// What a network gives for noise, in which it finds nothing. That tells its scores from the rest.
class Evidence {
 public:
  /// `own` says which of the graph's values an id stands for, if not itself.
  explicit Evidence(const Description& description, const Graph& graph,
                    std::function<ValueId(ValueId)> own = std::identity())
      : description_(description), graph_(graph), own_(std::move(own)) {}

  /// The map's median, as a logit if it holds probabilities. Null if the model cannot be run.
  std::optional<float> typical_logit(const HeadMap& map);
  bool lies_within(ValueId id, float low, float high);

 private:
  /// Empty if the model cannot be run.
  std::span<const float> values_of(ValueId id);

  const Description& description_;
  const Graph& graph_;
  std::function<ValueId(ValueId)> own_;
  std::map<ValueId, Tensor> values_;
};

}  // namespace edgewise
