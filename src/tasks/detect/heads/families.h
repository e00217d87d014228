#pragma once

#include <set>
#include "tasks/detect/heads/decoders.h"

namespace edgewise {

/// How many anchors the cells of one stride have.
struct LevelPlan {
  int32_t stride = 0;
  int32_t anchors = 1;
};

/// What a family's heads have in common, whatever their sizes.
struct FamilyTraits {
  BoxCoding coding = BoxCoding::dfl;
  std::vector<Role> order;  ///< Of the roles, where they share a tensor.
  float cell_offset = 0;
  Scoring scoring = {};
  int32_t bins = 1;                  ///< Where a shared tensor leaves them open.
  bool gives_probabilities = false;  ///< Its usual export applies the activation.
  bool anchors_adjacent = false;     ///< In a flat list, a cell's anchors are adjacent rows.
  /// The usual levels, tried in turn for a flat list of candidates.
  std::vector<std::vector<LevelPlan>> plans = {};

  bool has(Role role) const { return contains(order, role); }
};

FamilyTraits family_of(Family decoder);

/// Reads one scale's maps as a detector of that one stride, without its anchors' sizes. `masks` is
/// the number of prototypes, if any. Adds what it has to guess to `assumed`. Throws Invalid.
Detector read_level(const FamilyTraits& family, const Scale& scale, int64_t anchors, int32_t masks,
                    std::set<std::string>& assumed);

}  // namespace edgewise
