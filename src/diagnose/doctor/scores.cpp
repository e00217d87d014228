#include "diagnose/doctor/scores.h"

#include <cmath>

namespace edgewise {
namespace {

double reciprocal_rank(std::span<const RankedClass> classes, int32_t wanted) {
  for (size_t i = 0; i < classes.size(); ++i) {
    if (classes[i].class_index == wanted) return 1.0 / static_cast<double>(i + 1);
  }
  return 0;
}

}  // namespace

double detection_score(const Matches& matches) {
  double right = 0;
  auto total = static_cast<double>(matches.objects.size());
  for (const Matches::Entry& entry : matches.entries) {
    for (const Matches::Outcome outcome : entry.outcomes) {
      const double weight = std::min(entry.score, 1.0F) / Matches::steps;
      if (outcome == Matches::Outcome::right) right += weight;
      if (outcome != Matches::Outcome::ignored) total += weight;
    }
  }
  return total > 0 ? 2 * right / total : 0;
}

double class_score(std::span<const RankedClass> classes, int32_t label) {
  double brier = 1;
  for (const RankedClass& entry : classes) {
    const double probability = std::clamp(entry.score, 0.0F, 1.0F);
    brier += (entry.class_index == label ? 2 * probability : 0) - probability * probability;
  }
  return reciprocal_rank(classes, label) / 2 + std::max(brier, 0.0) / 4;
}

double agreement(const Findings& a, const Findings& b) {
  if (a.classes && b.classes) {
    return a.classes->empty() ? 0 : reciprocal_rank(*b.classes, a.classes->front().class_index);
  }
  double shared = 0;
  double total = 1;  // So that finding little is no agreement.
  for (const Detection& other : b.detections.value()) total += other.score;
  for (const Detection& own : a.detections.value()) {
    double best = 0;
    for (const Detection& other : b.detections.value()) {
      if (other.class_index != own.class_index) continue;
      best = std::max<double>(best, std::min(own.score, other.score) * overlap(own.box, other.box));
    }
    shared += best;
    total += own.score;
  }
  return 2 * shared / total;
}

Lead::Lead(std::span<const double> ahead, std::span<const double> behind)
    : pairs(std::min(ahead.size(), behind.size())) {
  const auto count = static_cast<double>(pairs);
  double level = 0;
  double squares = 0;
  for (size_t i = 0; i < pairs; ++i) {
    level += ahead[i] / count;
    gain += (ahead[i] - behind[i]) / count;
  }
  for (size_t i = 0; i < pairs; ++i) squares += std::pow(ahead[i] - behind[i] - gain, 2);
  share = level > 0 ? gain / level : 0;
  // The floor keeps a few equal differences from passing for certainty.
  if (pairs > 1) sigmas = gain / std::sqrt((squares + 0.01) / (count - 1) / count);
}

}  // namespace edgewise
