#include <cmath>
#include <numeric>
#include <unordered_set>

#include "base/reflect.h"
#include "data/coco_labels.h"
#include "formats/text_file.h"

namespace edgewise {
namespace {

/// As text, so that `1`, `"1"` and a data frame's `1.0` are the same.
std::string id_in(const Document& entry, std::string_view key) {
  const Document& id = entry.at(key);
  if (id.is<std::string>()) return id.as<std::string>();
  const bool is_whole =
      id.is<double>() && std::abs(id.number()) < 0x1p53 && id.number() == std::trunc(id.number());
  return cat(is_whole ? static_cast<int64_t>(id.number()) : read_field<int64_t>(entry, key));
}

/// Images or categories, which annotations may refer to before they are listed.
template <class Value>
class ById {
 public:
  struct Entry {
    std::string id;
    std::optional<size_t> place;  ///< In the file's list.
    size_t annotations = 0;
    Value value = {};
  };
  std::vector<Entry> entries;

  size_t slot(const std::string& id) {
    const auto [found, is_new] = slots_.try_emplace(id, entries.size());
    if (is_new) entries.push_back({id, {}});
    return found->second;
  }

  Value& list(const Document& item) {
    Entry& entry = entries[slot(id_in(item, "id"))];
    require(!entry.place, "the id ", entry.id, " is listed twice");
    entry.place = listed_++;
    return entry.value;
  }

  /// Other ids are most likely off too, so leaving such annotations out would not do.
  void check_listed(const Path& path, std::string_view key, std::string_view list) const {
    for (const Entry& entry : entries) {
      if (entry.place) continue;
      throw Error("invalid-labels"_code,
                  cat("`", path, "` has ", counted(entry.annotations, "annotation"), " with the `",
                      key, "` ", entry.id, ", which is not in `", list, "`"),
                  cat("correct the ids, or list it in `", list, "`, or remove those annotations"));
    }
  }

 private:
  std::unordered_map<std::string, size_t> slots_;
  size_t listed_ = 0;
};

/// Takes the file item by item, in whatever order its lists come.
class CocoReader {
 public:
  CocoReader(const ImageSet& images, const ObjectParts& parts) : parts_(parts) {
    for (const std::string& path : images.paths) wanted_.insert(loose_file_name(path));
  }

  void take(std::string_view list, const Document& item) {
    const size_t index = counts_[std::string(list)]++;
    try {
      if (list == "images") add_image(item);
      if (list == "annotations") add_annotation(item);
      if (list == "categories") add_category(item);
    } catch (const Invalid& cause) {
      reject("in `", list, "[", index, "]`, ", cause.what());
    }
  }

  NamedTruths finish(const Path& path, CategoryMatcher matcher) {
    images_.check_listed(path, "image_id", "images");
    categories_.check_listed(path, "category_id", "categories");
    check_box_form(path);
    const ClassMatch match = classes_by_slot(path, matcher);
    NamedTruths truths;
    for (auto& [id, place, annotations, image] : images_.entries) {
      image.truth.id = parse_integer(id).value_or(*place);
      image.truth.adopt(match);
      require(truths.emplace(image.name, std::move(image.truth)).second, "the image `", image.name,
              "` is listed twice");
    }
    return truths;
  }

 private:
  struct CocoImage {
    std::string name;
    Truth truth;  ///< Its objects have their category's slot for a class.
    bool is_wanted = true;
  };

  void add_image(const Document& item) {
    CocoImage& image = images_.list(item);
    // LVIS has only the address.
    const bool has_address = item.find("file_name") == nullptr && item.find("coco_url") != nullptr;
    image.name = label_path(read_field<std::string>(item, has_address ? "coco_url" : "file_name"));
    image.is_wanted = wanted_.contains(loose_file_name(image.name));
    const auto side = [&](std::string_view key) {
      const Document* value = coco_field(item, key);
      return value == nullptr ? 0
                              : std::lround(std::clamp<double>(coco_number(*value), 0, INT32_MAX));
    };
    // Tools that never saw the image write null, 0 or 1.
    if (const ImageSize size{side("width"), side("height")};
        std::min(size.width, size.height) > 1) {
      image.truth.size = size;
    }
  }

  void add_category(const Document& item) {
    const Document* name = coco_field(item, "name");
    Category& category = categories_.list(item);
    if (name != nullptr) {
      category.name = name->is<std::string>() ? name->as<std::string>() : to_json(*name);
    }
    category.is_parent = is_parent_category(item);
  }

  void add_annotation(const Document& item) {
    auto& image = images_.entries[images_.slot(id_in(item, "image_id"))];
    const size_t category = categories_.slot(id_in(item, "category_id"));
    ++image.annotations;
    ++categories_.entries[category].annotations;
    if (!image.value.is_wanted) return;
    image.value.truth.objects.push_back(coco_object(item, parts_));
    image.value.truth.objects.back().class_index = static_cast<int32_t>(category);
  }

  /// Corners would all lie right of and below the box's start, and as sizes many would overshoot.
  void check_box_form(const Path& path) const {
    size_t count = 0;
    size_t overshooting = 0;
    for (const auto& entry : images_.entries) {
      const Truth& truth = entry.value.truth;
      if (!truth.size) continue;
      const auto width = static_cast<double>(truth.size->width) + 1;
      const auto height = static_cast<double>(truth.size->height) + 1;
      for (const LabelledObject& object : truth.objects) {
        const auto [left, top, third, fourth] = object.box;
        if (third < left || fourth < top || third > width || fourth > height) return;
        ++count;
        if (left + third > 1.05 * width || top + fourth > 1.05 * height) ++overshooting;
      }
    }
    if (overshooting < 2 || 4 * overshooting < count) return;
    throw Error("invalid-labels"_code,
                cat("each `bbox` in `", path, "` looks like two corners: read as a size, ",
                    overshooting, " of ", count, " leave the image"),
                "write [left, top, width, height], as COCO does");
  }

  /// Their order is that of their ids, or where those are words, that of the list.
  ClassMatch classes_by_slot(const Path& path, CategoryMatcher matcher) const {
    const auto& entries = categories_.entries;
    std::vector<size_t> order(entries.size());
    std::iota(order.begin(), order.end(), 0);
    const bool are_numbers = std::ranges::all_of(
        entries, [](const auto& entry) { return parse_integer(entry.id).has_value(); });
    const auto rank = [&](size_t slot) -> int64_t {
      return are_numbers ? *parse_integer(entries[slot].id) : *entries[slot].place;
    };
    std::sort(order.begin(), order.end(), [&](size_t a, size_t b) { return rank(a) < rank(b); });
    std::vector<Category> categories;
    for (const size_t slot : order) {
      categories.push_back(entries[slot].value);
      categories.back().is_used = entries[slot].annotations > 0;
    }
    const ClassMatch in_order = matcher(categories, cat("categories in `", path, "`"));
    ClassMatch by_slot = in_order;
    for (size_t i = 0; i < order.size(); ++i) by_slot.classes[order[i]] = in_order.classes[i];
    return by_slot;
  }

  const ObjectParts& parts_;
  std::unordered_set<std::string> wanted_;
  std::map<std::string, size_t> counts_;
  ById<CocoImage> images_;
  ById<Category> categories_;
};

}  // namespace

NamedTruths read_coco_labels(const Path& path, const ImageSet& images, const ObjectParts& parts,
                             CategoryMatcher match) try {
  CocoReader reader(images, parts);
  const Document rest = stream_json(path, [&](std::string_view list, const Document& item) {
    reader.take(list, item);
    return true;
  });
  require(rest.is<Document::Map>(), "it is a list, as results are");
  for (const char* list : {"images", "annotations", "categories"}) {
    require(rest.at(list).is<Document::List>(), "`", list, "` is not a list");
  }
  return reader.finish(path, match);
} catch (const Invalid& cause) {
  throw Error("invalid-labels"_code,
              cat("`", path, "` is not a COCO instances file: ", cause.what()),
              "give a JSON file with `images`, `annotations` and `categories`, a folder of YOLO's "
              "text files, or a data.yaml");
}

}  // namespace edgewise
