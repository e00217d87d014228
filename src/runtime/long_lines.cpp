#include "runtime/long_lines.h"

#include <cmath>

#include "decode/crop.h"

namespace edgewise {
namespace {

/// The image's pixels that fill the input's width.
float window_for(ImageSize image, const Port& input) {
  const auto [channels, height, width] = input.image_size();
  return std::ceil(static_cast<float>(image.height * width) / static_cast<float>(height));
}

/// Joins them at a letter that both have, as near to `middle` as there is one.
void splice(std::vector<Letter>& line, std::span<const Letter> next, float middle, float height) {
  const auto before_middle = [&](std::span<const Letter> letters) -> size_t {
    return std::ranges::lower_bound(letters, middle, {}, &Letter::position) - letters.begin();
  };
  std::pair joint{before_middle(line), before_middle(next)};
  float least = height;
  for (size_t own = line.size(); own-- > 0 && line[own].position > middle - height;) {
    for (size_t other = 0; other < next.size(); ++other) {
      const float apart = std::abs(line[own].position - next[other].position);
      // A double letter's halves lie further apart than two readings of one.
      const float cost = std::abs(line[own].position - middle) / 2 + 3 * apart;
      if (line[own].class_index != next[other].class_index || cost >= least) continue;
      least = cost;
      joint = {own, other};
    }
  }
  line.resize(joint.first);
  append(line, next.subspan(joint.second));
}

}  // namespace

bool is_long_line(ImageSize image, const Description& model) {
  constexpr float harmless_squeeze = 1.2F;
  return reads_text(model.decoders) && takes_one_image(model) &&
         model.inputs[0].preprocessing.value().fit == Fit::line &&
         static_cast<float>(image.width) > harmless_squeeze * window_for(image, model.inputs[0]);
}

Findings read_long_line(const Frame& frame, Session& session) {
  const Description& model = session.program().model().description;
  const auto width = static_cast<float>(frame.size().width);
  const auto height = static_cast<float>(frame.size().height);
  const float window = window_for(frame.size(), model.inputs[0]);
  const float overlap = std::min(2.5F * height, window / 2);
  const int64_t steps = std::llrint(std::ceil((width - window) / (window - overlap)));
  std::vector<Letter> letters;
  float end = 0;
  for (int64_t step = 0; step <= steps; ++step) {
    const float left =
        std::round((width - window) * static_cast<float>(step) / static_cast<float>(steps));
    const Image part = crop_of(frame, {left, 0, left + window, height});
    std::vector<Letter> own = session.predict(Frame(part), {}).line.value().letters;
    for (Letter& letter : own) letter.position = left + letter.position * window;
    splice(letters, own, (left + std::exchange(end, left + window)) / 2, height);
  }
  Findings findings;
  findings.line.emplace(std::move(letters), model.class_names);
  return findings;
}

}  // namespace edgewise
