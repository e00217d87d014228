#include <algorithm>
#include <array>
#include <vector>

#include "zoo/zoo.h"

namespace edgewise {
namespace {

std::vector<std::string> words_of(std::string_view name) {
  std::string text = lowercase(name);
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c == '-' || c == '.' || c == ' '; }, '_');
  // Ultralytics dropped the `v` with YOLO11, and the zoo did so only with YOLO26.
  if (text.starts_with("yolov") && text.find_first_of("123456789") == 5) text.erase(4, 1);
  std::vector<std::string> words;
  for (const std::string_view word : split(text, '_')) {
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

/// Such a word makes it another network, with other outputs and often other preprocessing.
bool names_a_task(std::string_view word) {
  constexpr std::array tasks{"seg", "segment",  "segmentation", "pose",  "obb",
                             "cls", "classify", "world",        "worldv"};
  const std::string_view letters = word.substr(0, word.find_first_of("0123456789"));
  return contains(tasks, letters);
}

}  // namespace

std::optional<std::string> match_network(std::string_view stem,
                                         std::span<const std::string> networks) {
  if (contains(networks, stem)) return std::string(stem);
  for (std::vector<std::string> words = words_of(stem); !words.empty();) {
    for (const std::string& network : networks) {
      if (words_of(network) == words) return network;
    }
    size_t last = words.size() - 1;
    while (last > 0 && names_a_task(words[last])) --last;
    if (last == 0) break;
    words.erase(words.begin() + static_cast<ptrdiff_t>(last));
  }
  return std::nullopt;
}

}  // namespace edgewise
