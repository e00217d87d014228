#include "pipeline/metadata.h"

#include "base/reflect.h"
#include "formats/python_literal.h"
#include "tasks/list.h"

namespace edgewise {
namespace {

/// Of a list, or of a dictionary by class number. Empty if it is neither.
std::vector<std::string> class_names_in(std::string_view literal) try {
  const Document document = from_python_literal(literal);
  if (document.is<Document::List>()) return from_document<std::vector<std::string>>(document);
  std::vector<std::string> names(document.as<Document::Map>().size());
  for (const auto& [key, name] : document.as<Document::Map>()) {
    const int64_t index = parse_integer(key).value_or(-1);
    require(index >= 0 && index < std::ssize(names), "its keys are not 0, 1, 2 and so on");
    names[index] = name.as<std::string>();
  }
  return names;
} catch (const Invalid&) {
  return {};
}

/// As in "Ultralytics rt-detr-l model trained on …", where a data set's name must not count.
bool names_rt_detr(std::string_view description) {
  std::string model = lowercase(description.substr(0, description.find(" trained on")));
  std::erase(model, '-');
  return model.find("rtdetr") != std::string::npos;
}

}  // namespace

void adopt_ultralytics_metadata(const std::map<std::string, std::string>& metadata,
                                Description& description, Reporter& reporter) {
  const auto entry = [&](const char* key) {
    return metadata.contains(key) ? metadata.at(key) : std::string();
  };
  const bool signed_export =
      entry("author") == "Ultralytics" || entry("description").starts_with("Ultralytics");
  // YOLOv5 writes only these two keys, also for its classifiers, which normalize otherwise.
  const bool yolov5 = metadata.contains("stride") && metadata.contains("names") &&
                      task_of(description).usual_fit == Fit::letterbox;
  if (!(signed_export || yolov5) || description.given_inputs() != 1 ||
      !description.inputs[0].layout) {
    return;
  }

  Port input = description.inputs[0];
  const auto [channels, height, width] = input.image_size();
  Preprocessing& preprocessing = input.preprocessing.emplace();
  preprocessing.color = channels == 1 ? Color::gray : Color::rgb;
  preprocessing.deviation = {255};
  if (entry("task") == "classify") {
    preprocessing.antialias = true;
    if (height == width) preprocessing.set_resize(cat(Fit::center_crop, ":", height));
  } else if (entry("head") != "RTDETRDecoder" && !names_rt_detr(entry("description"))) {
    preprocessing.fit = Fit::letterbox;
  }
  try {
    check_port(input);
  } catch (const Invalid&) {
    return;  // Someone has changed the input since.
  }
  description.inputs[0] = input;
  std::vector<std::string> names = class_names_in(entry("names"));
  if (std::ssize(names) == description.classes()) description.class_names = std::move(names);
  const std::string classes = description.class_names.empty()
                                  ? ""
                                  : cat(counted(description.classes(), "class name"), " and ");
  reporter.note("recipe-inferred"_code, cat("this is an Ultralytics export: taking its ", classes,
                                            "preprocessing, ", preprocessing.flags()));
}

}  // namespace edgewise
