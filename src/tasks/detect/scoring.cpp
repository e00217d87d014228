#include <mutex>
#include "data/coco_labels.h"
#include "tasks/detect/labels/average_precision.h"
#include "tasks/detect/labels/label_files.h"
#include "tasks/detect/task.h"

namespace edgewise {
namespace {

class DetectionBoard final : public Scoreboard {
 public:
  explicit DetectionBoard(std::span<const Likeness> likenesses) {
    for (const Likeness likeness : likenesses) matches_[likeness];
  }

  void resize(size_t samples) override {
    for (auto& [likeness, matches] : matches_) matches.resize(samples);
  }

  void add(size_t index, const Findings& findings, const Truth& truth) override {
    for (auto& [likeness, matches] : matches_) {
      matches[index] = Matches(findings.detections, truth, likeness);
    }
    // Each object counts under the best confident detection on it, of whatever class.
    const std::lock_guard lock(mutex_);
    for (const LabelledObject& object : truth.objects) {
      for (const Detection& found : findings.detections) {
        if (object.crowd || found.score < 0.25F) break;
        if (box_overlap(found, object) < 0.5) continue;
        confusion_.add(object.class_index, found.class_index);
        break;
      }
    }
  }

  Metrics metrics(size_t count, size_t /*added*/) const override {
    constexpr std::array prefixes{"", "mask_", "keypoint_"};
    Metrics metrics;
    for (const auto& [likeness, matches] : matches_) {
      const auto precision = average_precision(std::span(matches).first(count));
      if (!precision) continue;
      const char* prefix = prefixes[static_cast<size_t>(likeness)];
      metrics.emplace_back(cat(prefix, "map"), precision->map);
      metrics.emplace_back(cat(prefix, "map50"), precision->map50);
    }
    return metrics;
  }

  double own_score(size_t index) const override {
    return average_precision({&matches_.at(Likeness::boxes)[index], 1})
        .value_or(AveragePrecision())
        .map;
  }

  /// The Dice coefficient, with each detection weighed by its score and its overlap.
  double smooth_score(size_t index) const override {
    const Matches& matches = matches_.at(Likeness::boxes)[index];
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

  Confusion confusion() const override { return confusion_; }

 private:
  std::map<Likeness, std::vector<Matches>> matches_;
  std::mutex mutex_;
  Confusion confusion_;
};

}  // namespace

Truths Detecting::read_labels(const ImageSet& images, const LabelPaths& paths,
                              const Description& model, Reporter& reporter) const {
  if (!paths.labels || is_folder(*paths.labels)) {
    return read_yolo_labels(images, paths.labels, paths.dataset, model, reporter);
  }
  const Detector& detector = detector_of(model);
  ObjectParts parts{detector.masks.has_value(), detector.angle.has_value()};
  if (detector.keypoints) parts.keypoints = detector.keypoints->count;
  const auto match = [&](std::span<const Category> categories, std::string_view what) {
    return match_classes(categories, what, model, reporter);
  };
  return paired(images, read_coco_labels(*paths.labels, images, parts, match), *paths.labels,
                reporter);
}

DecodeOptions Detecting::scoring(DecodeOptions flags) const {
  flags.score_threshold = flags.score_threshold.value_or(0.001F);
  flags.iou_threshold = flags.iou_threshold.value_or(0.65F);
  flags.max_detections = flags.max_detections.value_or(100);
  return flags;
}

Truth Detecting::as_truth(const Findings& findings) const {
  constexpr float confident = 0.3F;
  Truth truth;
  for (const Detection& found : findings.detections) {
    if (found.score <= confident) continue;
    const auto [left, top, right, bottom] = found.box;
    truth.objects.push_back({found.class_index, {left, top, right - left, bottom - top}});
    if (found.rotated_box) {
      truth.objects.back().outlines = {as_polygon(corners_of(*found.rotated_box))};
    }
  }
  return truth;
}

std::string Detecting::in_words(const Drift& drift) const {
  const double share = static_cast<double>(drift.found_again) / static_cast<double>(drift.results);
  return cat("finds ", fixed_text(100 * share, 1), "% of float's objects, with a mAP of ",
             fixed_text(drift.agreement, 1), " against them");
}

std::unique_ptr<Scoreboard> Detecting::scoreboard(const Description& model,
                                                  std::span<const Truth> truths,
                                                  Reporter& reporter) const {
  std::vector likenesses{Likeness::boxes};
  const auto want = [&](Likeness likeness, const char* what,
                        bool (*has_it)(const LabelledObject&)) {
    for (const Truth& truth : truths) {
      if (std::ranges::any_of(truth.objects, has_it)) return likenesses.push_back(likeness);
    }
    reporter.note("no-metric"_code, cat("the labels have no ", what, ", so only boxes are scored"));
  };
  if (detector_of(model).masks) {
    want(Likeness::masks, "masks",
         [](const LabelledObject& object) { return object.mask || !object.outlines.empty(); });
  }
  if (detector_of(model).keypoints) {
    want(Likeness::keypoints, "keypoints",
         [](const LabelledObject& object) { return !object.keypoints.empty(); });
  }
  return std::make_unique<DetectionBoard>(likenesses);
}

}  // namespace edgewise
