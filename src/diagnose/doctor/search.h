#pragma once

#include "diagnose/doctor/trials.h"
#include "tasks/cause.h"

namespace edgewise {

struct RankedPreprocessing {
  Preprocessing preprocessing;
  std::string evidence;
};

struct PreprocessingVerdict {
  std::vector<RankedPreprocessing> ranking;  ///< Best first.
  std::vector<Cause> causes;  ///< What is plainly wrong with the stated preprocessing.
};

/// Halves `preprocessings` on ever more images, within about `runs` runs, and gives the best.
Preprocessing race(Trials& trials, std::vector<Preprocessing> preprocessings, size_t runs);

/// The stated preprocessing stays first unless another is plainly better.
PreprocessingVerdict search_preprocessings(Trials& trials,
                                           const std::optional<Preprocessing>& stated,
                                           RankedBy ranked_by, Reporter& reporter);

}  // namespace edgewise
