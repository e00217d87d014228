#include "pipeline/precedent.h"

#include "cut/named_cut.h"

namespace edgewise {

void adopt_cut(const Precedent& precedent, Import& import, Reporter& reporter) {
  const std::string zoo = cat("the zoo's `", precedent.network, "`");
  if (precedent.end_nodes.empty()) {
    return reporter.note(
        "zoo-precedent"_code,
        cat(zoo, " names no end nodes, so the cut comes from the graph's structure"));
  }
  const Model before = import.model;
  std::string cause = "they leave layers of this export after the cut";
  try {
    cut_at_names(import, {precedent.start_nodes, precedent.end_nodes});
    if (!has_layers_outside(import.model.graph)) {
      import.model.description.cut_reason = cat(zoo, " ends here");
      return reporter.note("zoo-precedent"_code, cat("taking the end nodes of ", zoo), {},
                           precedent.end_nodes);
    }
  } catch (const Error& error) {
    cause = cat("this export lacks ", error.diagnostics().size(), " of them");
  }
  import.model = before;
  reporter.note("zoo-stale"_code,
                cat("the node names of ", zoo, " are stale: ", cause,
                    "; the cut comes from the graph's structure instead"),
                "nothing needs doing: names such as these fit only the zoo's own export",
                precedent.end_nodes);
}

void adopt_recipe(const Precedent& precedent, Description& description, Reporter& reporter) {
  if (description.inputs.size() != 1 || !description.inputs[0].layout || precedent.mean.empty()) {
    return;
  }
  Port port = description.inputs[0];
  const bool was_known = port.recipe.has_value();
  const auto [channels, height, width] = port.picture_size();
  Recipe& recipe = was_known ? *port.recipe : port.recipe.emplace();
  recipe.color = channels == 1 ? Color::gray : precedent.color.value_or(recipe.color);
  recipe.mean = precedent.mean;
  if (!precedent.deviation.empty()) recipe.deviation = precedent.deviation;
  recipe.fit = precedent.fit.value_or(recipe.fit);
  if (precedent.fit == Fit::center_crop) {
    recipe.short_side =
        std::max(precedent.short_side, static_cast<int32_t>(std::min(height, width)));
  }
  recipe.pad_value = precedent.pad_value.value_or(recipe.pad_value);
  try {
    require(!port.in_graph || !port.in_graph->full_scale(),
            "the graph normalizes its input itself");
    check_port(port);
  } catch (const Invalid& cause) {
    return reporter.note("zoo-stale"_code, cat("not taking the preprocessing of the zoo's `",
                                               precedent.network, "`: ", cause.what()));
  }
  description.inputs[0] = port;
  const bool guessed = !was_known && (!precedent.color || !precedent.fit);
  reporter.note(
      "zoo-precedent"_code,
      cat("taking the preprocessing of the zoo's `", precedent.network, "`: ", recipe.flags()),
      guessed ? "the zoo does not state all of --color and --resize, so check those two" : "");
}

}  // namespace edgewise
