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
  std::vector<Role> extras = {};  ///< What one further tensor may hold.
  int32_t landmarks = 0;          ///< In a shared tensor.
  bool counts_pixels = false;     ///< Its distances are not in strides.
  bool may_lack_objectness = false;
  bool shares_classes = false;  ///< A cell's anchors have one set of class scores.

  bool has(Role role) const { return contains(order, role); }
};

FamilyTraits family_of(Family decoder);

/// What helps to tell a scale's tensors apart, and what had to be guessed.
struct Clues {
  Evidence* evidence = nullptr;  ///< Without it, the family's order decides.
  std::set<std::string> assumed = {};
};

/// Reads one scale's maps as a detector of that one stride, without its anchors' sizes. `masks` is
/// the number of prototypes, if any. Throws Invalid, or an Error if roles are open.
Detector read_level(const FamilyTraits& family, const Scale& scale, int64_t anchors, int32_t masks,
                    Clues& clues);

}  // namespace edgewise
