#include "data/labels.h"

#include "base/reflect.h"
#include "data/text_file.h"
#include "formats/json.h"

namespace edgewise {
namespace {

/// The exact spelling comes first, because classes may differ only in case.
std::optional<int32_t> class_named(const Description& model, std::string_view name) {
  const std::vector<std::string>& classes = model.class_names;
  auto found = std::find(classes.begin(), classes.end(), name);
  if (found == classes.end()) {
    found = std::find_if(
        classes.begin(), classes.end(),
        [wanted = lowercase(name)](const std::string& own) { return lowercase(own) == wanted; });
  }
  if (found == classes.end()) return std::nullopt;
  return static_cast<int32_t>(found - classes.begin());
}

std::map<int64_t, int32_t> classes_by_category(const Document& categories, const Description& model,
                                               Reporter& reporter) {
  std::map<int64_t, std::string> names;
  for (const Document& category : categories.as<Document::List>()) {
    const Document* name = category.find("name");
    names[read_field<int64_t>(category, "id")] = name != nullptr ? name->as<std::string>() : "";
  }

  std::map<int64_t, int32_t> by_name;
  std::map<int64_t, int32_t> by_order;
  std::vector<std::string> unmatched;
  for (const auto& [id, name] : names) {
    by_order.emplace(id, by_order.size());
    if (const auto found = class_named(model, name)) {
      by_name[id] = *found;
    } else {
      unmatched.push_back(name);
    }
  }
  if (unmatched.empty()) return by_name;
  const std::string examples =
      join(std::span(unmatched).first(std::min<size_t>(unmatched.size(), 3)));
  const std::string cause = cat(unmatched.size(), " of the ", names.size(), " categories (",
                                examples, ") match no class by name");
  // Annotation tools often add a parent category that the model was never trained on.
  if (std::ssize(by_name) == model.classes()) {
    reporter.note(code::labels_unmatched, cat(cause, "; leaving those out"));
    return by_name;
  }
  const bool order_fits =
      std::ssize(names) == model.classes() &&
      std::includes(by_order.begin(), by_order.end(), by_name.begin(), by_name.end());
  if (!order_fits) {
    throw Error(code::labels_unmatched,
                cat(cause, ", and the model's ", counted(model.classes(), "class"),
                    " do not follow their ids"),
                "spell the names alike in both; --class-names sets the model's");
  }
  reporter.note(code::labels_unmatched, cat(cause, "; matching in the order of their ids"));
  return by_order;
}

std::map<std::string, LabelledPicture> parse_coco(const Document& file, const Description& model,
                                                  Reporter& reporter) {
  const std::map<int64_t, int32_t> classes =
      classes_by_category(file.at("categories"), model, reporter);
  std::map<std::string, LabelledPicture> pictures;
  std::map<int64_t, LabelledPicture*> by_id;
  for (const Document& image : file.at("images").as<Document::List>()) {
    const auto name = read_field<std::string>(image, "file_name");
    const auto [entry, is_new] =
        pictures.emplace(name, LabelledPicture{read_field<int64_t>(image, "id"), {}});
    require(is_new && by_id.emplace(entry->second.id, &entry->second).second, "the image `", name,
            "` or its id is listed twice");
  }
  for (const Document& annotation : file.at("annotations").as<Document::List>()) {
    const auto picture = by_id.find(read_field<int64_t>(annotation, "image_id"));
    const auto class_index = classes.find(read_field<int64_t>(annotation, "category_id"));
    if (picture == by_id.end() || class_index == classes.end()) continue;
    const Document* crowd = annotation.find("iscrowd");
    picture->second->boxes.push_back(
        {class_index->second, read_field<std::array<double, 4>>(annotation, "bbox"),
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
