#include "flow/ultralytics.h"

namespace edgewise {

std::vector<std::string> python_strings(std::string_view literal) {
  std::vector<std::string> strings;
  for (size_t i = 0; i < literal.size(); ++i) {
    const char quote = literal[i];
    if (quote != '\'' && quote != '"') continue;
    std::string& text = strings.emplace_back();
    while (++i < literal.size() && literal[i] != quote) {
      if (literal[i] == '\\' && i + 1 < literal.size()) ++i;
      text += literal[i];
    }
  }
  return strings;
}

void adopt_ultralytics_metadata(const std::map<std::string, std::string>& metadata,
                                Description& description, Reporter& reporter) {
  const auto entry = [&](const char* key) {
    return metadata.contains(key) ? metadata.at(key) : std::string();
  };
  const bool signed_export =
      entry("author") == "Ultralytics" || entry("description").starts_with("Ultralytics");
  // YOLOv5 writes only these two keys, also for its classifiers, which normalize otherwise.
  const bool yolov5 =
      metadata.contains("stride") && metadata.contains("names") && !description.classifier;
  if (!(signed_export || yolov5) || description.inputs.size() != 1 ||
      !description.inputs[0].layout) {
    return;
  }

  Port& input = description.inputs[0];
  const auto [channels, height, width] = input.picture_size();
  Recipe& recipe = input.recipe.emplace();
  recipe.color = channels == 1 ? Color::gray : Color::rgb;
  recipe.deviation = {255};
  recipe.fit = Fit::letterbox;
  if (entry("task") == "classify") {
    recipe.fit = Fit::center_crop;
    recipe.short_side = static_cast<int32_t>(std::min(height, width));
  }
  std::vector<std::string> names = python_strings(entry("names"));
  if (std::ssize(names) == description.classes()) description.class_names = std::move(names);
  const std::string classes = description.class_names.empty()
                                  ? ""
                                  : cat(counted(description.classes(), "class name"), " and ");
  reporter.note(code::recipe_inferred, cat("this is an Ultralytics export: taking its ", classes,
                                           "preprocessing, ", recipe.flags()));
}

}  // namespace edgewise
