#include "decode/results.h"

#include <cmath>

#include "kernels/reference/scalar.h"

namespace edgewise {
namespace {

float area(const Box& box) {
  return std::max(box[2] - box[0], 0.0F) * std::max(box[3] - box[1], 0.0F);
}

bool overlap_exceeds(const Box& a, const Box& b, float iou) {
  const float shared = area(
      {std::max(a[0], b[0]), std::max(a[1], b[1]), std::min(a[2], b[2]), std::min(a[3], b[3])});
  return shared > iou * (area(a) + area(b) - shared);
}

struct Candidate {
  const Level* level;
  int64_t index;
  int32_t class_index;
  float score;
};

void collect(const Level& level, float threshold, std::vector<Candidate>& candidates) {
  // Most candidates fall to this comparison of raw logits. The margin covers its rounding.
  const float logit_floor = std::log(threshold / (1 - threshold)) - 0.5F;
  for (int64_t index = 0; index < level.candidates(); ++index) {
    const float objectness = level.objectness(index);
    if (objectness <= threshold) continue;
    const std::optional<int32_t> best = level.best_class(index, logit_floor);
    if (!best) continue;
    const float score = objectness * scalar::sigmoid(level.class_logit(index, *best));
    if (score > threshold) candidates.push_back({&level, index, *best, score});
  }
}

/// As after a softmax that the graph spells in parts.
bool are_probabilities(std::span<const RankedClass> ranked) {
  double total = 0;
  for (const RankedClass& entry : ranked) total += entry.score;
  return ranked.back().score >= 0 && std::abs(total - 1) < 1e-4;
}

}  // namespace

std::vector<Detection> detect(const Detector& detector, std::span<const ConstView> heads,
                              Layout layout, const DecodeOptions& options) {
  std::vector<Level> levels;
  for (size_t i = 0; i < detector.strides.size(); ++i) {
    levels.emplace_back(detector, i, heads, layout);
  }
  std::vector<Candidate> candidates;
  for (const Level& level : levels) collect(level, options.score_threshold, candidates);
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.score > b.score; });

  std::vector<Detection> kept;
  for (const Candidate& candidate : candidates) {
    if (std::ssize(kept) >= options.max_detections) break;
    const Box box = candidate.level->box(candidate.index);
    const bool suppressed = std::any_of(kept.begin(), kept.end(), [&](const Detection& better) {
      return better.class_index == candidate.class_index &&
             overlap_exceeds(better.box, box, options.iou_threshold);
    });
    if (!suppressed) kept.push_back({candidate.class_index, candidate.score, box});
  }
  return kept;
}

void map_to_picture(std::span<Detection> detections, const Placement& placement) {
  for (Detection& detection : detections) {
    const auto [left, top, right, bottom] = detection.box;
    detection.box = {placement.x.to_picture(left), placement.y.to_picture(top),
                     placement.x.to_picture(right), placement.y.to_picture(bottom)};
  }
}

std::vector<RankedClass> classify(const Classifier& classifier, ConstView output, size_t count) {
  std::vector<RankedClass> ranked;
  for (int32_t index = 0; index < classifier.classes; ++index) {
    const float score = output.as<float>()[index];
    if (!std::isnan(score)) ranked.push_back({index, score});
  }
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const RankedClass& a, const RankedClass& b) { return a.score > b.score; });
  if (classifier.gives_logits && !ranked.empty() && !are_probabilities(ranked)) {
    const float peak = ranked.front().score;
    float total = 0;
    for (RankedClass& entry : ranked) total += entry.score = scalar::exp(entry.score - peak);
    for (RankedClass& entry : ranked) entry.score /= total;
  }
  ranked.resize(std::min(count, ranked.size()));
  return ranked;
}

}  // namespace edgewise
