#include <cmath>

#include "base/reflect.h"
#include "data/label_files.h"
#include "data/text_file.h"
#include "formats/json.h"

namespace edgewise {
namespace {

/// Data frames save whole numbers as `1.0`.
int64_t id_in(const Document& entry, std::string_view key) {
  const Document& id = entry.at(key);
  const bool is_whole =
      id.is<double>() && std::abs(id.number()) < 0x1p53 && id.number() == std::trunc(id.number());
  return is_whole ? static_cast<int64_t>(id.number()) : read_field<int64_t>(entry, key);
}

std::map<int64_t, int32_t> classes_by_category(const Document& categories, const Description& model,
                                               Reporter& reporter) {
  std::map<int64_t, std::string> names;
  for (const Document& category : categories.as<Document::List>()) {
    const Document* name = category.find("name");
    names[id_in(category, "id")] = name != nullptr ? name->as<std::string>() : "";
  }

  std::map<int64_t, int32_t> by_name;
  std::map<int64_t, int32_t> by_order;
  std::vector<std::string> unmatched;
  for (const auto& [id, name] : names) {
    by_order.emplace(id, by_order.size());
    if (const auto found = model.class_named(name)) {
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

void read_segmentation(const Document& segmentation, LabelledObject& object) {
  if (segmentation.is<Document::List>()) {
    object.outlines = from_document<std::vector<Polygon>>(segmentation);
    for (const Polygon& outline : object.outlines) {
      require(outline.size() % 2 == 0, "a polygon has an odd count of numbers");
    }
    return;
  }
  const auto [height, width] = read_field<std::array<int32_t, 2>>(segmentation, "size");
  const Document& counts = segmentation.at("counts");
  object.mask = counts.is<std::string>()
                    ? from_coco_text(counts.as<std::string>(), {width, height})
                    : Mask({width, height}, from_document<std::vector<int64_t>>(counts));
}

LabelledObject object_of(const Document& annotation, int32_t class_index,
                         const Detector& detector) {
  const auto given = [&](std::string_view name) {
    const Document* value = annotation.find(name);
    return value != nullptr && !value->is<std::nullptr_t>() ? value : nullptr;
  };
  LabelledObject object{class_index, read_field<std::array<double, 4>>(annotation, "bbox")};
  if (const Document* crowd = given("iscrowd")) {
    object.crowd = crowd->is<bool>() ? crowd->as<bool>() : crowd->number() != 0;
  }
  if (const Document* segmentation = given("segmentation");
      segmentation != nullptr && (detector.masks || detector.angle)) {
    read_segmentation(*segmentation, object);
  }
  if (detector.keypoints && given("keypoints") != nullptr) {
    if (const Document* area = given("area")) object.area = area->number();
    const auto values = read_field<std::vector<double>>(annotation, "keypoints");
    require(values.empty() || std::ssize(values) == int64_t{3} * detector.keypoints->count,
            "an object has ", values.size() / 3, " keypoints, and the model ",
            detector.keypoints->count);
    for (size_t at = 0; at < values.size(); at += 3) {
      object.keypoints.push_back({values[at], values[at + 1], values[at + 2]});
    }
  }
  return object;
}

Truths parse_coco(const Document& file, const Description& model, Reporter& reporter) {
  const std::map<int64_t, int32_t> classes =
      classes_by_category(file.at("categories"), model, reporter);
  Truths pictures;
  std::map<int64_t, Truth*> by_id;
  for (const Document& image : file.at("images").as<Document::List>()) {
    const auto name = read_field<std::string>(image, "file_name");
    const auto [entry, is_new] = pictures.emplace(name, Truth{id_in(image, "id")});
    require(is_new && by_id.emplace(entry->second.id, &entry->second).second, "the image `", name,
            "` or its id is listed twice");
  }
  for (size_t index = 0; const Document& annotation : file.at("annotations").as<Document::List>()) {
    try {
      const auto picture = by_id.find(id_in(annotation, "image_id"));
      const auto class_index = classes.find(id_in(annotation, "category_id"));
      if (picture != by_id.end() && class_index != classes.end()) {
        picture->second->objects.push_back(
            object_of(annotation, class_index->second, model.detector.value()));
      }
    } catch (const Invalid& cause) {
      reject("in `annotations[", index, "]`, ", cause.what());
    }
    ++index;
  }
  return pictures;
}

}  // namespace

Truths read_coco_labels(const Path& path, const Description& model, Reporter& reporter) {
  try {
    return parse_coco(from_json(read_text(path)), model, reporter);
  } catch (const Invalid& cause) {
    throw Error(code::invalid_labels,
                cat("`", path, "` is not a COCO instances file: ", cause.what()),
                "give a JSON file with `images`, `annotations` and `categories`");
  }
}

}  // namespace edgewise
