#include "decode/findings.h"

#include <cstring>

namespace edgewise {

TextLine::TextLine(std::vector<Letter> read, std::span<const std::string> characters)
    : letters(std::move(read)) {
  for (const Letter& letter : letters) {
    text += letter.class_index < std::ssize(characters) ? characters[letter.class_index]
                                                        : cat("<", letter.class_index, ">");
    score += letter.score;
  }
  score /= std::max(static_cast<float>(letters.size()), 1.0F);
}

void mirror(Findings& findings, int64_t width) {
  const auto side = static_cast<float>(width);
  for (Detection& found : findings.detections) {
    found.box = {side - found.box[2], found.box[1], side - found.box[0], found.box[3]};
  }
  for (PixelMap& map : findings.maps) {
    const int64_t size = element_size(map.values.type().dtype);
    const int64_t columns = map.size().width;
    Tensor turned(map.values.type());
    for (int64_t at = 0; at < turned.elements(); ++at) {
      std::memcpy(turned.mutable_view().data() + at * size,
                  map.values.view().data() + (at + columns - 1 - 2 * (at % columns)) * size, size);
    }
    map.values = turned;
  }
}

Tensor resampled(const Tensor& map, ImageSize size) {
  const auto [height, width] = map.shape().as<2>();
  if (size == ImageSize{width, height}) return map;
  const int64_t bytes = element_size(map.type().dtype);
  Tensor result(map.type().with_shape({size.height, size.width}));
  for (int64_t at = 0; at < result.elements(); ++at) {
    const int64_t y = (2 * (at / size.width) + 1) * height / (2 * size.height);
    const int64_t x = (2 * (at % size.width) + 1) * width / (2 * size.width);
    std::memcpy(result.mutable_view().data() + at * bytes,
                map.view().data() + (y * width + x) * bytes, bytes);
  }
  return result;
}

}  // namespace edgewise
