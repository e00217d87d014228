#include <cmath>

#include "decode/level.h"

namespace edgewise {
namespace {

struct Candidate {
  const Level* level;
  int64_t index;
  int32_t class_index;
  float score;
};

/// A raw class value that is too low for a score above `threshold`. Most candidates fall to it.
float raw_floor(const Scoring& scoring, float threshold) {
  if (scoring.activation != Activation::sigmoid) return -HUGE_VALF;
  constexpr float rounding_margin = 0.5F;
  const float probability = std::pow(threshold, 1 / scoring.class_power);
  return std::log(probability / (1 - probability)) - rounding_margin;
}

void collect(const Detector& detector, const Level& level, float threshold, bool every_class,
             std::vector<Candidate>& candidates) {
  const float floor = raw_floor(detector.scoring, threshold);
  const float least_objectness = std::pow(threshold, 1 / detector.scoring.objectness_power);
  for (int64_t index = 0; index < level.candidates(); ++index) {
    if (level.objectness(index) < least_objectness) continue;
    const std::optional<int32_t> best = level.best_class(index, floor);
    if (!best) continue;
    for (int32_t c = every_class ? 0 : *best; c < (every_class ? detector.classes : *best + 1);
         ++c) {
      const float score = level.score(index, c);
      if (score > threshold) candidates.push_back({&level, index, c, score});
    }
  }
}

/// The better boxes that may suppress one.
class Rivals {
 public:
  /// As in Ultralytics' Fast-NMS, a rotated box suppresses others even if it is suppressed itself.
  bool beat(const Detection& found, float iou) {
    if (found.rotated_box) {
      const Gaussian own(*found.rotated_box);
      const bool beaten = std::ranges::any_of(
          rotated_, [&](const Gaussian& better) { return overlap(better, own) >= iou; });
      rotated_.push_back(own);
      return beaten;
    }
    const bool beaten = std::ranges::any_of(
        upright_, [&](const Box& better) { return overlap(better, found.box) > iou; });
    if (!beaten) upright_.push_back(found.box);
    return beaten;
  }

 private:
  std::vector<Box> upright_;
  std::vector<Gaussian> rotated_;
};

/// The box under a mapping of each axis. A stretch skews it, and its sides are then approximate.
RotatedBox rotated_to_image(const RotatedBox& box, const Placement& placement) {
  const float zoom_x = placement.x.zoom();
  const float zoom_y = placement.y.zoom();
  const auto [x, y, width, height, angle] = box;
  const float cosine = std::cos(angle);
  const float sine = std::sin(angle);
  return {(x - static_cast<float>(placement.x.offset)) * zoom_x,
          (y - static_cast<float>(placement.y.offset)) * zoom_y,
          width * std::hypot(cosine * zoom_x, sine * zoom_y),
          height * std::hypot(sine * zoom_x, cosine * zoom_y),
          std::atan2(sine * zoom_y, cosine * zoom_x)};
}

/// `box` is in the image's pixels.
Mask mask_of(const Detector& detector, ConstView maps, Layout layout, const Candidate& candidate,
             const Box& box, const std::optional<Placement>& placement) {
  std::vector<float> coefficients(*detector.masks);
  for (int32_t k = 0; k < *detector.masks; ++k) {
    coefficients[k] = candidate.level->raw(Role::mask_coefficients, candidate.index, k);
  }
  const Point extent = detector.grids[0].extent();
  const auto whole = [](float size) { return Span{std::lround(size), std::lround(size), 0}; };
  return Prototypes{maps, layout, extent}.mask(
      coefficients, box, placement.value_or(Placement{whole(extent[0]), whole(extent[1])}));
}

}  // namespace

std::vector<Detection> detect(const Detector& detector, std::span<const ConstView> heads,
                              Layout layout, const DecodeOptions& options,
                              const std::optional<Placement>& placement) {
  const Selection& own = detector.selection;
  const float threshold = options.score_threshold.value_or(own.score_threshold.value_or(0.25F));
  const float iou =
      options.iou_threshold.value_or(own.iou_threshold.value_or(detector.angle ? 0.7F : 0.45F));
  const int32_t most = options.max_detections.value_or(own.max_detections.value_or(300));

  std::vector<Level> levels;
  levels.reserve(detector.strides.size());
  for (size_t i = 0; i < detector.strides.size(); ++i) {
    levels.emplace_back(detector, i, heads, layout);
  }
  std::vector<Candidate> candidates;
  for (const Level& level : levels) {
    collect(detector, level, threshold, own.every_class || options.every_class, candidates);
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [](const Candidate& a, const Candidate& b) { return a.score > b.score; });

  std::vector<Detection> kept;
  std::vector<const Candidate*> origins;
  std::vector<Rivals> rivals(detector.classes);
  std::vector<int32_t> room(detector.classes, own.max_per_class.value_or(INT32_MAX));
  for (const Candidate& candidate : candidates) {
    const auto& [level, index, class_index, score] = candidate;
    if (std::ssize(kept) >= most) break;
    if (room[class_index] <= 0) continue;
    Detection found{class_index, score, level->box(index)};
    if (detector.angle) found.box = enclosing(found.rotated_box.emplace(level->rotated_box(index)));
    if (own.tail != Tail::topk && rivals[own.across_classes ? 0 : class_index].beat(found, iou)) {
      continue;
    }
    kept.push_back(std::move(found));
    origins.push_back(&candidate);
    --room[class_index];
  }
  for (size_t i = 0; i < kept.size(); ++i) {
    for (int32_t k = 0; detector.keypoints && k < detector.keypoints->count; ++k) {
      kept[i].keypoints.push_back(origins[i]->level->keypoint(origins[i]->index, k));
    }
    if (placement) map_to_image(kept[i], *placement);
    if (detector.masks && options.masks) {
      kept[i].mask = mask_of(detector, heads.back(), layout, *origins[i], kept[i].box, placement);
    }
  }
  return kept;
}

float logit_of(float probability) {
  const double inside = std::clamp<double>(probability, 1e-12, 1 - 1e-7);
  return static_cast<float>(std::log(inside / (1 - inside)));
}

void map_to_image(Detection& detection, const Placement& placement) {
  const auto [left, top, right, bottom] = detection.box;
  detection.box = {placement.x.to_image(left), placement.y.to_image(top),
                   placement.x.to_image(right), placement.y.to_image(bottom)};
  if (auto& box = detection.rotated_box) box = rotated_to_image(*box, placement);
  for (Keypoint& point : detection.keypoints) {
    point.position = {placement.x.to_image(point.position[0]),
                      placement.y.to_image(point.position[1])};
  }
}

void Detector::decode(const Decodable& item, const DecodeOptions& options,
                      Findings& findings) const {
  findings.detections = detect(*this, item.heads, item.layout, options, item.placement);
}

void narrow(Findings& findings, const DecodeOptions& options,
            const std::optional<Placement>& placement) {
  std::vector<Detection>& all = findings.detections;
  std::erase_if(all, [&](const Detection& found) {
    return found.score < options.score_threshold.value_or(0);
  });
  all.resize(std::min<size_t>(all.size(), options.max_detections.value_or(INT32_MAX)));
  for (Detection& found : all) {
    if (placement) map_to_image(found, *placement);
  }
}

void mirror(Findings& findings, int64_t width) {
  const auto side = static_cast<float>(width);
  for (Detection& found : findings.detections) {
    found.box = {side - found.box[2], found.box[1], side - found.box[0], found.box[3]};
  }
}

}  // namespace edgewise
