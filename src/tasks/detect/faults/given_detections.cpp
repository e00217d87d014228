#include "formats/text_file.h"
#include "tasks/detect/faults/decoder_faults.h"

namespace edgewise {
namespace {

Detection detection_in(const Document& entry, std::string_view box_key) {
  Detection found{.score = static_cast<float>(entry.at("score").number())};
  const auto& numbers = entry.at(box_key).as<Document::List>();
  require(numbers.size() == found.box.size(), "`", box_key, "` does not hold 4 numbers");
  for (size_t i = 0; i < numbers.size(); ++i) {
    found.box[i] = static_cast<float>(numbers[i].number());
  }
  return found;
}

std::vector<Detection> detections_of(const Document& sample) {
  std::vector<Detection> all;
  for (const Document& entry : sample.at("detections").as<Document::List>()) {
    all.push_back(detection_in(entry, "box"));
    all.back().class_index =
        static_cast<int32_t>(std::clamp<double>(entry.at("class").number(), -1, INT32_MAX - 1));
  }
  return all;
}

/// How many of their last names are the same.
int64_t shared_names(const Path& a, const Path& b) {
  const std::vector<Path> first(a.begin(), a.end());
  const std::vector<Path> second(b.begin(), b.end());
  return std::mismatch(first.rbegin(), first.rend(), second.rbegin(), second.rend()).first -
         first.rbegin();
}

}  // namespace

GivenDetections::GivenDetections(const Path& path) {
  std::string place;
  try {
    const Document file = from_json(read_text(path));
    has_classes = !file.is<Document::List>();
    std::map<std::string, std::vector<Detection>> by_id;
    size_t number = 0;
    for (const Document& entry : (has_classes ? file.at("results") : file).as<Document::List>()) {
      place = cat(", entry ", ++number);
      if (has_classes) {
        images.emplace_back(entry.at("input").as<std::string>(), detections_of(entry));
        continue;
      }
      const Document& id = entry.at("image_id");
      Detection& found =
          by_id[id.is<int64_t>() ? cat(id.as<int64_t>()) : id.as<std::string>()].emplace_back(
              detection_in(entry, "bbox"));
      found.box[2] += found.box[0];
      found.box[3] += found.box[1];
    }
    append(images, by_id);
  } catch (const Invalid& cause) {
    throw Error(
        "detections-invalid"_code, cat("cannot read `", path, "`", place, ": ", cause.what()),
        R"(write {"results": [{"input": FILE, "detections": [{"class", "score", "box"}]}]}, )"
        "or COCO's results format");
  }
}

std::map<size_t, std::vector<Detection>> GivenDetections::among(
    std::span<const Path> paths, std::span<const int64_t> ids) const {
  const bool by_id = !ids.empty() && !has_classes;
  const auto key_of = [](const Path& path) {
    const std::optional<int64_t> number = parse_integer(path.stem().string());
    return number ? cat(*number) : path.stem().string();
  };
  std::multimap<std::string, size_t> by_key;
  for (size_t i = 0; i < paths.size(); ++i) {
    by_key.emplace(by_id ? cat(ids[i]) : key_of(paths[i]), i);
  }
  std::map<size_t, std::vector<Detection>> paired;
  for (auto [name, detections] : images) {
    std::replace(name.begin(), name.end(), '\\', '/');
    std::map<int64_t, std::vector<size_t>> by_likeness;
    for (auto [entry, end] = by_key.equal_range(key_of(name)); entry != end; ++entry) {
      by_likeness[shared_names(name, paths[entry->second])].push_back(entry->second);
    }
    if (by_likeness.empty()) continue;
    const std::vector<size_t>& best = by_likeness.rbegin()->second;
    require(best.size() == 1, "`", name, "` fits both `", paths[best[0]], "` and `",
            paths[best.back()], "`");
    paired.emplace(best[0], std::move(detections));
  }
  require(!paired.empty() || images.empty(), "it names none of the images, but `",
          images.empty() ? "" : images[0].first, "`");
  return paired;
}

}  // namespace edgewise
