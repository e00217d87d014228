#include "data/average_precision.h"

namespace edgewise {
namespace {

constexpr int overlap_steps = 10;
constexpr int recall_steps = 101;

/// For a crowd, the share of the detection that lies inside it.
double overlap(const Box& found, const LabelledBox& label) {
  const auto [left, top, width, height] = label.box;
  const double shared_width =
      std::min<double>(found[2], left + width) - std::max<double>(found[0], left);
  const double shared_height =
      std::min<double>(found[3], top + height) - std::max<double>(found[1], top);
  if (shared_width <= 0 || shared_height <= 0) return 0;
  const double shared = shared_width * shared_height;
  const double own = (double{found[2]} - found[0]) * (double{found[3]} - found[1]);
  return shared / (label.crowd ? own : own + width * height - shared);
}

struct Outcome {
  float score;
  bool correct;
};

/// Each detection takes the free object that it overlaps most. One that finds only a crowd counts
/// neither way.
void match(const ScoredPicture& picture, double threshold,
           std::vector<std::vector<Outcome>>& by_class) {
  const std::vector<LabelledBox>& labels = picture.labels->boxes;
  std::vector<bool> taken(labels.size());
  for (const Detection& detection : picture.detections) {
    std::optional<size_t> best;
    double best_overlap = threshold;
    bool in_crowd = false;
    for (size_t i = 0; i < labels.size(); ++i) {
      if (labels[i].class_index != detection.class_index || taken[i]) continue;
      const double value = overlap(detection.box, labels[i]);
      if (labels[i].crowd) {
        in_crowd |= value >= threshold;
      } else if (value >= best_overlap) {
        best = i;
        best_overlap = value;
      }
    }
    if (best) taken[*best] = true;
    if (best || !in_crowd) {
      by_class[detection.class_index].push_back({detection.score, best.has_value()});
    }
  }
}

/// The mean, over evenly spaced recalls, of the best precision at that recall or beyond.
double area_under_curve(std::vector<Outcome> outcomes, int64_t objects) {
  std::stable_sort(outcomes.begin(), outcomes.end(),
                   [](const Outcome& a, const Outcome& b) { return a.score > b.score; });
  std::array<double, recall_steps> precision{};
  double correct = 0;
  double seen = 0;
  for (const Outcome& outcome : outcomes) {
    ++seen;
    if (!outcome.correct) continue;
    ++correct;
    for (int step = 0; step < recall_steps && step * 0.01 <= correct / static_cast<double>(objects);
         ++step) {
      precision[step] = std::max(precision[step], correct / seen);
    }
  }
  double total = 0;
  for (const double value : precision) total += value;
  return total / recall_steps;
}

}  // namespace

std::optional<AveragePrecision> average_precision(std::vector<ScoredPicture> pictures,
                                                  int32_t classes) {
  // Equal scores rank by picture id, as they do in pycocotools.
  std::sort(pictures.begin(), pictures.end(), [](const ScoredPicture& a, const ScoredPicture& b) {
    return a.labels->id < b.labels->id;
  });
  std::map<int32_t, int64_t> objects;
  for (const ScoredPicture& picture : pictures) {
    for (const LabelledBox& label : picture.labels->boxes) {
      if (!label.crowd) ++objects[label.class_index];
    }
  }
  if (objects.empty()) return std::nullopt;

  AveragePrecision result;
  for (int step = 0; step < overlap_steps; ++step) {
    std::vector<std::vector<Outcome>> by_class(classes);
    for (const ScoredPicture& picture : pictures) match(picture, 0.5 + 0.05 * step, by_class);
    double percent = 0;
    for (const auto& [class_index, count] : objects) {
      percent += 100 * area_under_curve(std::move(by_class[class_index]), count) /
                 static_cast<double>(objects.size());
    }
    if (step == 0) result.map50 = percent;
    result.map += percent / overlap_steps;
  }
  return result;
}

}  // namespace edgewise
