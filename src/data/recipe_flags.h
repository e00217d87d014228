#pragma once

#include "ir/model.h"

namespace edgewise {

/// The preprocessing flags, as typed.
struct RecipeFlags {
  std::optional<std::string> color;
  std::optional<std::string> mean;
  std::optional<std::string> deviation;
  std::optional<std::string> resize;
  std::optional<int32_t> pad_value;
  std::optional<bool> antialias;

  bool any() const { return color || mean || deviation || resize || pad_value || antialias; }
};

/// Gives each picture input its recipe: the flags, over what it already has, over stated defaults.
void apply_recipe_flags(Description& description, const RecipeFlags& flags, Reporter& reporter);

/// If the graph normalizes the input itself and the port's recipe gives it other values, corrects
/// the recipe, and gives the largest value that the graph expects.
std::optional<float> give_way_to_graph(Port& port);

/// To three digits, since configs give the scale as a rounded reciprocal.
bool normalize_alike(const Recipe& a, const Recipe& b);
/// Whether its mean or std seems to be for pixels of 0..1.
bool looks_meant_for_unit_pixels(const Recipe& recipe);

/// An input whose graph plainly normalizes pixels gets the recipe that passes them as they are.
void infer_recipes_from_graph(Description& description, Reporter& reporter);

}  // namespace edgewise
