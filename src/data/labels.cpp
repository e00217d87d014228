#include "data/labels.h"

#include "base/reflect.h"
#include "data/text_file.h"
#include "formats/json.h"

namespace edgewise {
namespace {

std::map<int64_t, int32_t> classes_by_category(const Document& categories, const Description& model,
                                               Reporter& reporter) {
  std::map<int64_t, std::string> names;
  for (const Document& category : categories.as<Document::List>()) {
    const Document* name = category.find("name");
    names[category.at("id").as<int64_t>()] = name != nullptr ? name->as<std::string>() : "";
  }
  std::map<int64_t, int32_t> by_name;
  std::map<int64_t, int32_t> by_order;
  for (const auto& [id, name] : names) {
    const auto found = std::find(model.class_names.begin(), model.class_names.end(), name);
    if (found != model.class_names.end()) {
      by_name[id] = static_cast<int32_t>(found - model.class_names.begin());
    }
    by_order.emplace(id, static_cast<int32_t>(by_order.size()));
  }
  if (by_name.size() == names.size()) return by_name;
  // Annotation tools often add a parent category that the model was never trained on.
  if (std::ssize(by_name) == model.classes()) {
    reporter.note(code::labels_unmatched,
                  cat("leaving out ", names.size() - by_name.size(),
                      " of the categories, for which the model has no class"));
    return by_name;
  }
  if (std::ssize(names) != model.classes()) {
    throw Error(code::labels_unmatched,
                cat("the labels have ", names.size(), " categories and the model has ",
                    counted(model.classes(), "class"), ", and their names do not match"),
                "name the model's classes as the labels do, with --class-names");
  }
  reporter.note(code::labels_unmatched,
                "matching categories to the model's classes in the order of their ids",
                "to match by name, give --class-names");
  return by_order;
}

std::map<std::string, LabelledPicture> parse_coco(const Document& file, const Description& model,
                                                  Reporter& reporter) {
  const std::map<int64_t, int32_t> classes =
      classes_by_category(file.at("categories"), model, reporter);
  std::map<std::string, LabelledPicture> pictures;
  std::map<int64_t, LabelledPicture*> by_id;
  for (const Document& image : file.at("images").as<Document::List>()) {
    const auto& name = image.at("file_name").as<std::string>();
    const auto [entry, is_new] =
        pictures.emplace(name, LabelledPicture{image.at("id").as<int64_t>(), {}});
    require(is_new && by_id.emplace(entry->second.id, &entry->second).second, "the image `", name,
            "` or its id is listed twice");
  }
  for (const Document& annotation : file.at("annotations").as<Document::List>()) {
    const auto picture = by_id.find(annotation.at("image_id").as<int64_t>());
    const auto class_index = classes.find(annotation.at("category_id").as<int64_t>());
    if (picture == by_id.end() || class_index == classes.end()) continue;
    const Document* crowd = annotation.find("iscrowd");
    picture->second->boxes.push_back(
        {class_index->second, from_document<std::array<double, 4>>(annotation.at("bbox")),
         crowd != nullptr && (crowd->is<bool>() ? crowd->as<bool>() : crowd->number() != 0)});
  }
  return pictures;
}

}  // namespace

std::map<std::string, int32_t> read_class_labels(const Path& path, int32_t classes) {
  const std::string text = read_text(path);
  std::map<std::string, int32_t> labels;
  int number = 0;
  for (std::string_view line : split(text, '\n')) {
    ++number;
    line = trim(line);
    if (line.empty() || line.starts_with('#')) continue;
    const auto fail = [&](const std::string& cause) {
      throw Error(
          code::invalid_labels, cat("`", path, "`, line ", number, ": ", cause),
          cat("write each line as a file name, a blank and a class from 0 to ", classes - 1));
    };
    const size_t gap = line.find_last_of(" \t");
    const std::optional<int64_t> index =
        gap == std::string_view::npos ? std::nullopt : parse_integer(line.substr(gap));
    if (!index) fail(cat("`", line.substr(0, 60), "` does not end in a class number"));
    if (*index < 0 || *index >= classes) fail(cat("the model has no class ", *index));
    const auto [entry, is_new] =
        labels.emplace(trim(line.substr(0, gap)), static_cast<int32_t>(*index));
    if (entry->second != *index) fail(cat("`", entry->first, "` already has another class"));
  }
  return labels;
}

std::map<std::string, LabelledPicture> read_coco_labels(const Path& path, const Description& model,
                                                        Reporter& reporter) {
  try {
    return parse_coco(from_json(read_text(path)), model, reporter);
  } catch (const Invalid& cause) {
    throw Error(code::invalid_labels,
                cat("`", path, "` is not a COCO instances file: ", cause.what()),
                "give a JSON file with `images`, `annotations` and `categories`");
  }
}

}  // namespace edgewise
