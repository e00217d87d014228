#include "tasks/detect/labels/average_precision.h"

#include <cmath>
#include <map>

namespace edgewise {
namespace {

constexpr int recall_steps = 101;

/// The rectangle along the first side of a polygon of four corners.
RotatedBox rotated(const LabelledObject& object) {
  const auto [left, top, width, height] = object.box;
  std::array<double, 5> box{left + width / 2, top + height / 2, width, height, 0};
  if (object.outlines.size() == 1 && object.outlines[0].size() == 8) {
    const Polygon& at = object.outlines[0];
    box[2] = std::hypot(at[2] - at[0], at[3] - at[1]);
    box[3] = std::hypot(at[4] - at[2], at[5] - at[3]);
    box[4] = std::atan2(at[3] - at[1], at[2] - at[0]);
  }
  RotatedBox narrowed{};
  std::copy(box.begin(), box.end(), narrowed.begin());
  return narrowed;
}

double share(double shared, double own, double other, bool crowd) {
  return shared <= 0 ? 0 : shared / (crowd ? own : own + other - shared);
}

bool is_marked(const std::array<double, 3>& point) { return point[2] > 0; }

/// COCO's object keypoint similarity. Other skeletons than its own have one spread for all points.
double keypoint_likeness(const Detection& found, const LabelledObject& object) {
  constexpr std::array person{0.026, 0.025, 0.025, 0.035, 0.035, 0.079, 0.079, 0.072, 0.072,
                              0.062, 0.062, 0.107, 0.107, 0.087, 0.087, 0.089, 0.089};
  constexpr double usual_fill = 0.53;
  const size_t count = found.keypoints.size();
  const double area = object.area.value_or(usual_fill * object.box[2] * object.box[3]) + 1e-15;
  const bool any_marked = std::ranges::any_of(object.keypoints, is_marked);
  double total = 0;
  double counted = 0;
  for (size_t k = 0; k < count; ++k) {
    if (any_marked && !is_marked(object.keypoints[k])) continue;
    double squared = 0;
    for (int axis = 0; axis < 2; ++axis) {
      const double at = found.keypoints[k].position[axis];
      const double side = object.box[axis + 2];
      const double aim =
          any_marked ? object.keypoints[k][axis]
                     : std::min(std::max(at, object.box[axis] - side), object.box[axis] + 2 * side);
      squared += (at - aim) * (at - aim);
    }
    const double spread = 2 * (count == person.size() ? person[k] : 1 / static_cast<double>(count));
    total += std::exp(-squared / (2 * spread * spread * area));
    ++counted;
  }
  return total / counted;
}

/// One image's objects, as far as detections have taken them.
class Matcher {
 public:
  Matcher(const Truth& truth, Likeness likeness)
      : objects_(truth.objects),
        likeness_(likeness),
        masks_(objects_.size()),
        taken_(objects_.size()) {}

  bool counts(const LabelledObject& object) const {
    if (likeness_ == Likeness::masks && !object.mask && object.outlines.empty()) return false;
    return !object.crowd &&
           (likeness_ != Likeness::keypoints || std::ranges::any_of(object.keypoints, is_marked));
  }

  /// The detection takes the free object that it is most like, and one that counts if it can.
  Matches::Entry match(const Detection& found) {
    std::vector<std::pair<size_t, double>> near;
    for (size_t i = 0; i < objects_.size(); ++i) {
      const double likeness = objects_[i].class_index == found.class_index ? compare(found, i) : 0;
      if (likeness >= 0.5) near.emplace_back(i, likeness);
    }
    Matches::Entry entry{found.class_index, found.score};
    for (int step = 0; step < Matches::steps; ++step) {
      std::optional<size_t> best;
      std::pair best_rank(false, 0.0);
      for (const auto& [i, likeness] : near) {
        const std::pair rank(counts(objects_[i]), likeness);
        if (taken_[i][step] || likeness < 0.5 + 0.05 * step || rank < best_rank) continue;
        best = i;
        best_rank = rank;
      }
      if (!best) continue;
      taken_[*best][step] = !objects_[*best].crowd;
      entry.outcomes[step] =
          counts(objects_[*best]) ? Matches::Outcome::right : Matches::Outcome::ignored;
    }
    return entry;
  }

 private:
  double compare(const Detection& found, size_t index) {
    const LabelledObject& object = objects_[index];
    if (likeness_ == Likeness::boxes) return box_overlap(found, object);
    if (likeness_ == Likeness::keypoints) return keypoint_likeness(found, object);
    const Mask& own = found.mask.value();
    std::optional<Mask>& mask = masks_[index];
    if (!mask) mask = object.mask ? *object.mask : filled(object.outlines, own.size());
    require(mask->size() == own.size(), "a mask has another size than its image");
    return share(static_cast<double>(shared_area(own, *mask)), static_cast<double>(own.area()),
                 static_cast<double>(mask->area()), object.crowd);
  }

  std::span<const LabelledObject> objects_;
  Likeness likeness_;
  std::vector<std::optional<Mask>> masks_;
  std::vector<std::array<bool, Matches::steps>> taken_;
};

/// One class in all images.
struct ClassRecord {
  int64_t objects = 0;
  std::vector<const Matches::Entry*> detections;  ///< Best first.
};

/// The mean, over evenly spaced recalls, of the best precision at that recall or beyond.
double area_under_curve(const ClassRecord& record, int overlap_step) {
  std::array<double, recall_steps> precision{};
  double correct = 0;
  double seen = 0;
  for (const Matches::Entry* entry : record.detections) {
    const Matches::Outcome outcome = entry->outcomes[overlap_step];
    if (outcome != Matches::Outcome::ignored) ++seen;
    if (outcome != Matches::Outcome::right) continue;
    const double recall = ++correct / static_cast<double>(record.objects);
    for (int step = 0; step < recall_steps && step * 0.01 <= recall; ++step) {
      precision[step] = std::max(precision[step], correct / seen);
    }
  }
  double total = 0;
  for (const double value : precision) total += value;
  return total / recall_steps;
}

}  // namespace

double box_overlap(const Detection& found, const LabelledObject& object) {
  if (found.rotated_box) return overlap(*found.rotated_box, rotated(object));
  const auto [left, top, width, height] = object.box;
  const Box& box = found.box;
  const double across = std::min<double>(box[2], left + width) - std::max<double>(box[0], left);
  const double down = std::min<double>(box[3], top + height) - std::max<double>(box[1], top);
  return share(std::max(across, 0.0) * down, (double{box[2]} - box[0]) * (double{box[3]} - box[1]),
               width * height, object.crowd);
}

Matches::Matches(std::span<const Detection> detections, const Truth& truth, Likeness likeness)
    : image(truth.id) {
  constexpr int most_skeletons = 20;
  Matcher matcher(truth, likeness);
  std::map<int32_t, int> seen;
  entries.reserve(detections.size());
  for (const Detection& found : detections) {
    if (likeness == Likeness::keypoints && ++seen[found.class_index] > most_skeletons) continue;
    entries.push_back(matcher.match(found));
  }
  for (const LabelledObject& object : truth.objects) {
    if (matcher.counts(object)) objects.push_back(object.class_index);
  }
}

std::optional<AveragePrecision> average_precision(std::span<const Matches> images) {
  std::map<int32_t, ClassRecord> classes;
  std::vector<const Matches*> by_id;
  for (const Matches& image : images) {
    by_id.push_back(&image);
    for (const int32_t class_index : image.objects) ++classes[class_index].objects;
  }
  if (classes.empty()) return std::nullopt;
  // Equal scores rank by image id, as they do in pycocotools.
  std::stable_sort(by_id.begin(), by_id.end(),
                   [](const Matches* a, const Matches* b) { return a->image < b->image; });
  for (const Matches* image : by_id) {
    for (const Matches::Entry& entry : image->entries) {
      const auto record = classes.find(entry.class_index);
      if (record != classes.end()) record->second.detections.push_back(&entry);
    }
  }

  std::array<double, Matches::steps> percent{};
  for (auto& [class_index, record] : classes) {
    std::stable_sort(record.detections.begin(), record.detections.end(),
                     [](const auto* a, const auto* b) { return a->score > b->score; });
    for (int step = 0; step < Matches::steps; ++step) {
      percent[step] += 100 * area_under_curve(record, step) / static_cast<double>(classes.size());
    }
  }
  AveragePrecision result{.map50 = percent[0]};
  for (const double value : percent) result.map += value / Matches::steps;
  return result;
}

}  // namespace edgewise
