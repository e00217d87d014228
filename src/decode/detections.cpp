#include <cmath>
#include <set>

#include "decode/level.h"

namespace edgewise {
namespace {

struct Candidate {
  const Level* level;
  int64_t index;
  int32_t class_index;
  float score;
};

/// A logit that is too low for a score above `threshold`. Most candidates fall to it.
float logit_floor(float threshold, float power) {
  constexpr float rounding_margin = 0.1F;
  const float probability = std::min(std::pow(threshold, 1 / power), 0.999F);
  return std::log(probability / (1 - probability)) - rounding_margin;
}

bool lies_in_cells(const Strip& strip, const Grid& grid, const ChipHeads& heads) {
  const Shape shape = heads.shape(strip.head);
  const int64_t cells = grid.cells();
  return heads.has_cells(strip.head) && shape[2] == grid.height && shape[3] == grid.width &&
         strip.column_step == 1 && strip.row_step == grid.width && strip.channel_step == cells &&
         strip.first % cells == 0 && strip.anchor_step % cells == 0;
}

/// Reads the cells of a grid that may hold a score above `threshold`, and marks them.
std::vector<uint8_t> sift(const Detector& detector, const Grid& grid, float threshold,
                          ChipHeads& heads) {
  std::set<int32_t> own;
  for (const Strip& strip : grid.strips) own.insert(strip.head);
  const Scoring& scoring = detector.scoring;
  const auto in_cells = [&](const Strip& strip) { return lies_in_cells(strip, grid, heads); };
  if (scoring.activation != Activation::sigmoid || !std::ranges::all_of(grid.strips, in_cells)) {
    for (const int32_t head : own) heads.read(head);
    return {};
  }
  const Strip* objectness = grid.find(Role::objectness);
  const Strip& strip = *std::ranges::find(
      grid.strips, objectness != nullptr ? Role::objectness : Role::classes, &Strip::role);
  const float floor = logit_floor(
      threshold, objectness != nullptr ? scoring.objectness_power : scoring.class_power);
  std::vector<uint8_t> cells(grid.cells());
  for (int64_t anchor = 0; anchor < grid.anchors; ++anchor) {
    heads.mark_above(strip.head, (strip.first + anchor * strip.anchor_step) / grid.cells(),
                     detector.channels(strip.role), floor, cells);
  }
  for (int64_t cell = 0; cell < grid.cells(); ++cell) {
    if (cells[cell] == 0) continue;
    for (const int32_t head : own) heads.read_cell(head, cell);
  }
  return cells;
}

/// If there are `cells`, only from those that are marked.
void collect(const Detector& detector, const Level& level, std::span<const uint8_t> cells,
             float threshold, const DecodeOptions& options, std::vector<Candidate>& candidates) {
  const Scoring& scoring = detector.scoring;
  const bool every_class = detector.selection.every_class || options.every_class;
  const float floor = scoring.activation == Activation::sigmoid
                          ? logit_floor(threshold, scoring.class_power)
                          : -HUGE_VALF;
  const float least_objectness = std::pow(threshold, 1 / scoring.objectness_power);
  for (int64_t index = 0, cell = 0; index < level.candidates(); ++index, ++cell) {
    if (cell == std::ssize(cells)) cell = 0;
    if ((!cells.empty() && cells[cell] == 0) || level.objectness(index) < least_objectness) {
      continue;
    }
    const std::optional<int32_t> best = level.best_class(index, floor);
    if (!best) continue;
    for (int32_t c = every_class ? 0 : *best; c < (every_class ? detector.classes : *best + 1);
         ++c) {
      const float score = level.score(index, c);
      if (score > threshold && options.keeps(c)) candidates.push_back({&level, index, c, score});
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
                              const std::optional<Placement>& placement, ChipHeads* unread) {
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
  for (size_t i = 0; i < levels.size(); ++i) {
    std::vector<uint8_t> cells;
    if (unread != nullptr) cells = sift(detector, detector.grids[i], threshold, *unread);
    collect(detector, levels[i], cells, threshold, options, candidates);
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
  if (unread != nullptr && detector.masks && options.masks && !kept.empty()) {
    unread->read(heads.size() - 1);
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
  if (listing && !item.outputs.empty()) {
    findings.detections = listing->read(item, classes);
    DecodeOptions own = options;
    own.score_threshold =
        options.score_threshold.value_or(selection.score_threshold.value_or(0.25F));
    return narrow(findings, own, item.placement);
  }
  findings.detections =
      detect(*this, item.heads, item.layout, options, item.placement, item.unread);
}

void narrow(Findings& findings, const DecodeOptions& options,
            const std::optional<Placement>& placement) {
  std::vector<Detection>& all = findings.detections;
  std::erase_if(all, [&](const Detection& found) {
    return found.score < options.score_threshold.value_or(0) || !options.keeps(found.class_index);
  });
  all.resize(std::min<size_t>(all.size(), options.max_detections.value_or(INT32_MAX)));
  for (Detection& found : all) {
    if (placement) map_to_image(found, *placement);
  }
}

}  // namespace edgewise
