#include "pipeline/metadata.h"

#include "cut/named_cut.h"

namespace edgewise {

void adopt_cut(const ZooDefaults& zoo_defaults, Import& import, Reporter& reporter) {
  const std::string zoo = cat("the zoo's `", zoo_defaults.network, "`");
  if (zoo_defaults.end_nodes.empty()) {
    return reporter.note(
        "zoo-precedent"_code,
        cat(zoo, " names no end nodes, so the cut comes from the graph's structure"));
  }
  const Model before = import.model;
  std::string cause = "they leave layers of this export after the cut";
  try {
    cut_at_names(import, {zoo_defaults.start_nodes, zoo_defaults.end_nodes});
    if (!has_layers_outside(import.model.graph)) {
      import.model.description.cut_reason = cat(zoo, " ends here");
      return reporter.note("zoo-precedent"_code, cat("taking the end nodes of ", zoo), {},
                           zoo_defaults.end_nodes);
    }
  } catch (const Error& error) {
    cause = cat("this export lacks ", error.diagnostics().size(), " of them");
  }
  import.model = before;
  reporter.note("zoo-stale"_code,
                cat("the node names of ", zoo, " are stale: ", cause,
                    "; the cut comes from the graph's structure instead"),
                "nothing needs doing: names such as these fit only the zoo's own export",
                zoo_defaults.end_nodes);
}

void adopt_preprocessing(const ZooDefaults& zoo_defaults, Description& description,
                         Reporter& reporter) {
  if (description.given_inputs() != 1 || !description.inputs[0].layout ||
      zoo_defaults.mean.empty()) {
    return;
  }
  Port port = description.inputs[0];
  const bool was_known = port.preprocessing.has_value();
  const auto [channels, height, width] = port.image_size();
  Preprocessing& preprocessing = was_known ? *port.preprocessing : port.preprocessing.emplace();
  preprocessing.color =
      channels == 1 ? Color::gray : zoo_defaults.color.value_or(preprocessing.color);
  preprocessing.mean = zoo_defaults.mean;
  if (!zoo_defaults.deviation.empty()) preprocessing.deviation = zoo_defaults.deviation;
  preprocessing.fit = zoo_defaults.fit.value_or(preprocessing.fit);
  if (zoo_defaults.fit == Fit::center_crop) {
    preprocessing.short_side =
        std::max(zoo_defaults.short_side, static_cast<int32_t>(std::min(height, width)));
  }
  preprocessing.pad_value = zoo_defaults.pad_value.value_or(preprocessing.pad_value);
  try {
    require(!port.in_graph || !port.in_graph->full_scale(),
            "the graph normalizes its input itself");
    check_port(port);
  } catch (const Invalid& cause) {
    return reporter.note("zoo-stale"_code, cat("not taking the preprocessing of the zoo's `",
                                               zoo_defaults.network, "`: ", cause.what()));
  }
  description.inputs[0] = port;
  const bool guessed = !was_known && (!zoo_defaults.color || !zoo_defaults.fit);
  reporter.note(
      "zoo-precedent"_code,
      cat("taking the preprocessing of the zoo's `", zoo_defaults.network,
          "`: ", preprocessing.flags()),
      guessed ? "the zoo does not state all of --color and --resize, so check those two" : "");
}

}  // namespace edgewise
