#pragma once

#include "diagnose/doctor/trials.h"
#include "tasks/cause.h"

namespace edgewise {

struct RankedRecipe {
  Recipe recipe;
  std::string evidence;
};

struct RecipeVerdict {
  std::vector<RankedRecipe> ranking;  ///< Best first.
  std::vector<Cause> causes;          ///< What is plainly wrong with the stated recipe.
};

/// Halves `recipes` on ever more pictures, within about `runs` runs, and gives the best.
Recipe race(Trials& trials, std::vector<Recipe> recipes, size_t runs);

/// A stated recipe stays first unless another is plainly better.
RecipeVerdict search_recipes(Trials& trials, const std::optional<Recipe>& stated,
                             RankedBy ranked_by, Reporter& reporter);

}  // namespace edgewise
