#include <cmath>

#include "data/label_files.h"
#include "data/text_file.h"

namespace edgewise {
namespace {

std::vector<double> numbers_in(std::string_view line) {
  std::string text(line);
  std::replace(text.begin(), text.end(), '\t', ' ');
  std::vector<double> numbers;
  for (const std::string_view word : split(text, ' ')) {
    if (word.empty()) continue;
    const std::optional<float> number = parse_float(word);
    require(number.has_value(), "`", word.substr(0, 40), "` is not a number");
    numbers.push_back(*number);
  }
  return numbers;
}

std::array<double, 4> box_around(const Polygon& outline) {
  std::array<double, 4> ends{outline[0], outline[1], outline[0], outline[1]};
  for (size_t i = 0; i < outline.size(); ++i) {
    ends[i % 2] = std::min(ends[i % 2], outline[i]);
    ends[2 + i % 2] = std::max(ends[2 + i % 2], outline[i]);
  }
  return {ends[0], ends[1], ends[2] - ends[0], ends[3] - ends[1]};
}

/// A box, then triples that end in a visibility of 0, 1 or 2.
bool has_foreign_keypoints(const Polygon& values) {
  bool is_so = values.size() > 4 && (values.size() - 4) % 3 == 0;
  bool any_visible = false;
  for (size_t at = 6; is_so && at < values.size(); at += 3) {
    is_so = values[at] == 0 || values[at] == 1 || values[at] == 2;
    any_visible = any_visible || values[at] == 2;
  }
  return is_so && (any_visible || values.size() % 2 == 1 || values.size() > 10);
}

LabelledObject object_in(std::string_view line, const Detector& detector) {
  const std::vector<double> numbers = numbers_in(line);
  require(numbers[0] >= 0 && numbers[0] < detector.classes && std::trunc(numbers[0]) == numbers[0],
          "the model has no class ", numbers[0]);
  LabelledObject object{static_cast<int32_t>(numbers[0])};
  Polygon values(numbers.begin() + 1, numbers.end());
  if (!detector.keypoints && has_foreign_keypoints(values)) values.resize(4);
  const size_t points = detector.keypoints ? detector.keypoints->count : 0;
  const size_t size = values.size();
  if (size == 4 || size == 4 + 2 * points || size == 4 + 3 * points) {
    object.box = {values[0] - values[2] / 2, values[1] - values[3] / 2, values[2], values[3]};
    for (size_t at = 4; at < size; at += (size - 4) / points) {
      const bool marked = values[at] > 0 || values[at + 1] > 0;
      object.keypoints.push_back(
          {values[at], values[at + 1], size == 4 + 3 * points ? values[at + 2] : (marked ? 1 : 0)});
    }
  } else {
    require(size >= 6 && size % 2 == 0 && points == 0, "it has ", counted(size, "number"),
            " after the class");
    object.box = box_around(object.outlines.emplace_back(values));
  }
  // Rotated boxes may reach over the picture's edge.
  const auto is_share = [](double value) { return std::abs(value) <= 2; };
  require(std::all_of(object.box.begin(), object.box.end(), is_share),
          "its positions are not shares of the picture's sides");
  require(object.box[2] >= 0 && object.box[3] >= 0, "its size is negative");
  return object;
}

}  // namespace

Truths read_yolo_labels(const Path& folder, std::span<const Path> pictures,
                        const Detector& detector, Reporter& reporter) {
  Truths labels;
  size_t unlabelled = 0;
  bool has_polygons = false;
  for (const Path& picture : pictures) {
    Truth& truth = labels[picture] = {std::ssize(labels), 0, {}, true};
    const Path file = folder / Path(picture).replace_extension(".txt");
    std::error_code missing;
    const bool is_empty = file_size(file, missing) == 0;
    if (missing) ++unlabelled;
    if (missing || is_empty) continue;
    for_each_line(
        file, code::invalid_labels,
        "write a class, then `x y width height` with any keypoints, or a polygon, all in 0..1",
        [&](std::string_view line) {
          has_polygons |= !truth.objects.emplace_back(object_in(line, detector)).outlines.empty();
        });
  }
  if (unlabelled == pictures.size()) {
    throw Error(code::labels_unmatched,
                cat("`", folder, "` has no text file for any picture, such as `",
                    Path(pictures[0]).replace_extension(".txt"), "`"),
                "give --labels a folder of YOLO's text files, or a COCO instances file");
  }
  if (has_polygons && !detector.masks && !detector.angle) {
    reporter.note(
        code::labels_unmatched,
        "taking the long lines of the labels for polygons, and scoring the boxes around them");
  }
  if (unlabelled > 0) {
    reporter.warn(code::labels_unmatched,
                  cat("taking ", counted(unlabelled, "picture"), " with no text file in `", folder,
                      "` to show no object"),
                  "an empty file says so too");
  }
  return labels;
}

}  // namespace edgewise
