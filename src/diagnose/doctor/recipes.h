#pragma once

#include "tasks/cause.h"
#include "tensor/recipe.h"

// The recipes that are worth trying, and how two of them differ.

namespace edgewise {

/// Where a search starts if nothing is stated.
Recipe usual_recipe(const Port& port, Fit fit);

/// `base` with each common colour order, mean and std that the port can take, itself first if so.
std::vector<Recipe> with_each_normalization(const Recipe& base, const Port& port);
/// `base`, then the same with each other common way to resize.
std::vector<Recipe> with_each_resize(const Recipe& base, const Port& port, bool crops);

enum class Aspect { resize, normalization, color };

/// `recipe` with that aspect of `other`.
Recipe with_aspect(Recipe recipe, Aspect aspect, const Recipe& other);
/// The flags that state that aspect.
std::string flags_of(const Recipe& recipe, Aspect aspect);
/// What is wrong with that aspect of `used`.
Cause describe_difference(const Recipe& used, const Recipe& right, Aspect aspect);

}  // namespace edgewise
