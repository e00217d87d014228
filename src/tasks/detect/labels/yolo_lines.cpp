#include "tasks/detect/labels/label_files.h"

#include <cmath>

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

}  // namespace

LabelledObject yolo_object(std::string_view line, int64_t classes, const Detector& detector) {
  const std::vector<double> numbers = numbers_in(line);
  require(numbers[0] >= 0 && numbers[0] < static_cast<double>(classes) &&
              std::trunc(numbers[0]) == numbers[0],
          "there is no class ", numbers[0], " among the ", classes);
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
  // Rotated boxes may reach over the image's edge.
  const auto is_share = [](double value) { return std::abs(value) <= 2; };
  require(std::ranges::all_of(object.box, is_share), "its coordinates are not normalized to 0..1");
  require(object.box[2] >= 0 && object.box[3] >= 0, "its size is negative");
  return object;
}

}  // namespace edgewise
