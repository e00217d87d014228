#include "drivers/hailo/boxes.h"

#include <cmath>
#include <cstring>

namespace edgewise::hailo {

void BoxReader::read_by_class(std::span<const float> numbers) {
  std::span<const float> rest = numbers;
  for (int32_t class_index = 0; class_index < classes_; ++class_index) {
    expect(!rest.empty() && rest[0] >= 0 && std::trunc(rest[0]) == rest[0] &&
           rest[0] * box_values < static_cast<float>(rest.size()));
    const auto count = static_cast<int64_t>(rest[0]);
    for (int64_t i = 0; i < count; ++i) add(class_index, &rest[1 + i * box_values], 1);
    rest = rest.subspan(1 + count * box_values);
  }
  // The whole buffer has room for the same number of boxes in each class.
  expect(rest.empty() || (std::ssize(numbers) - classes_) % (classes_ * box_values) == 0);
}

void BoxReader::read_by_score(std::string_view bytes) {
  constexpr size_t record = box_values * sizeof(float) + sizeof(uint16_t);
  const auto next = [&](auto& value) {
    expect(bytes.size() >= sizeof value);
    std::memcpy(&value, bytes.data(), sizeof value);
    bytes.remove_prefix(sizeof value);
  };
  uint16_t count = 0;
  next(count);
  expect(bytes.size() % record == 0);
  for (; count > 0; --count) {
    std::array<float, box_values> box{};
    uint16_t class_index = 0;
    next(box);
    next(class_index);
    add(class_index, box.data(), 1);
  }
}

void BoxReader::add(int32_t class_index, const float* box, int64_t step) {
  const float score = box[4 * step];
  expect(class_index < classes_ && score >= 0 && score <= 1);
  for (int i = 0; i < 4; ++i) expect(std::abs(box[i * step]) < 16);
  if (score == 0) return;
  const auto width = static_cast<float>(input_.width);
  const auto height = static_cast<float>(input_.height);
  found_.push_back(
      {class_index,
       score,
       {box[step] * width, box[0] * height, box[3 * step] * width, box[2 * step] * height}});
}

std::vector<Detection> BoxReader::take() {
  std::stable_sort(found_.begin(), found_.end(),
                   [](const Detection& a, const Detection& b) { return a.score > b.score; });
  return std::move(found_);
}

}  // namespace edgewise::hailo
