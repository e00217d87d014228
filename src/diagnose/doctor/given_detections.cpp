#include "diagnose/doctor/given_detections.h"

#include <map>

#include "formats/json.h"

namespace edgewise {
namespace {

Detection detection_in(const Document& entry, std::string_view box_key) {
  Detection found{.score = static_cast<float>(entry.at("score").number())};
  const auto& numbers = entry.at(box_key).as<Document::List>();
  require(numbers.size() == found.box.size(), "`", box_key, "` does not hold 4 numbers");
  for (size_t i = 0; i < numbers.size(); ++i)
    found.box[i] = static_cast<float>(numbers[i].number());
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

}  // namespace

GivenDetections::GivenDetections(const Path& path) {
  std::string place;
  try {
    const Document file = from_json(read_file(path));
    has_classes = !file.is<Document::List>();
    std::map<std::string, std::vector<Detection>> by_id;
    size_t number = 0;
    for (const Document& entry : (has_classes ? file.at("results") : file).as<Document::List>()) {
      place = cat(", entry ", ++number);
      if (has_classes) {
        pictures.emplace_back(entry.at("input").as<std::string>(), detections_of(entry));
        continue;
      }
      const Document& id = entry.at("image_id");
      Detection& found =
          by_id[id.is<int64_t>() ? cat(id.as<int64_t>()) : id.as<std::string>()].emplace_back(
              detection_in(entry, "bbox"));
      found.box[2] += found.box[0];
      found.box[3] += found.box[1];
    }
    pictures.insert(pictures.end(), by_id.begin(), by_id.end());
  } catch (const Invalid& cause) {
    throw Error(
        code::detections_invalid, cat("cannot read `", path, "`", place, ": ", cause.what()),
        R"(write {"results": [{"input": FILE, "detections": [{"class", "score", "box"}]}]}, )"
        "or COCO's results format");
  }
}

const std::vector<Detection>* GivenDetections::of(const Path& picture) const {
  const std::string stem = picture.stem();
  const std::optional<int64_t> number = parse_integer(stem);
  for (const auto& [name, detections] : pictures) {
    if (picture == name) return &detections;
  }
  for (const auto& [name, detections] : pictures) {
    if (picture.filename() == Path(name).filename() || name == stem ||
        (number && number == parse_integer(name))) {
      return &detections;
    }
  }
  return nullptr;
}

}  // namespace edgewise
