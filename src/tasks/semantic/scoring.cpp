#include "data/coco_labels.h"
#include "data/map_labels.h"
#include "tasks/semantic/task.h"
#include "tasks/tally.h"

namespace edgewise {
namespace {

constexpr int ignored_label = 255;

/// A mask of two classes may as well be black and white.
Tensor classes_in(const Path& file, ImageSize size, int32_t classes) {
  const LabelMap label(file, true);
  const Tensor values = label.in_size(size);
  const bool is_black_and_white = classes == 2 && !contains(values.values<float>(), 1.0F);
  Tensor result({DType::uint8, values.shape(), {}});
  std::ranges::transform(
      values.values<float>(), result.mutable_view().as<uint8_t>(), [&](float value) -> uint8_t {
        if (is_black_and_white && value >= 0) return value > label.white / 2 ? 1 : 0;
        if (value < 0 || value == ignored_label) return ignored_label;
        if (value < static_cast<float>(classes)) return static_cast<uint8_t>(value);
        throw Error("invalid-labels"_code,
                    cat("`", file, "` has the value ", value, ", and the model has ",
                        counted(classes, "class")),
                    "number the classes from 0 as the model does, and give pixels to ignore 255");
      });
  return result;
}

/// For each class, the pixels that both give it and those that either does.
class OverlapBoard final : public Tally {
 public:
  explicit OverlapBoard(int32_t classes) : classes_(classes) {}

  std::vector<std::optional<double>> class_overlaps() const override { return overlaps_in(sums()); }

  static Counts shared(const Tensor& found, const Tensor& expected, int32_t classes) {
    Counts counts(size_t{2} * classes);
    for (int64_t at = 0; at < found.elements(); ++at) {
      const size_t own = found.view().as<uint8_t>()[at];
      const size_t label = expected.view().as<uint8_t>()[at];
      if (std::cmp_greater_equal(label, classes)) continue;
      ++counts[2 * label + 1];
      ++counts[2 * own + (own == label ? 0 : 1)];
    }
    return counts;
  }

  static double mean_overlap(const Counts& sums) {
    std::vector<std::optional<double>> overlaps = overlaps_in(sums);
    std::erase(overlaps, std::nullopt);
    double total = 0;
    for (const std::optional<double>& own : overlaps) total += own.value();
    return percent(total / 100, static_cast<double>(overlaps.size()));
  }

 private:
  static std::vector<std::optional<double>> overlaps_in(const Counts& sums) {
    std::vector<std::optional<double>> overlaps(sums.size() / 2);
    for (size_t i = 0; i < overlaps.size(); ++i) {
      if (sums[2 * i + 1] > 0) overlaps[i] = percent(sums[2 * i], sums[2 * i + 1]);
    }
    return overlaps;
  }

  Counts count(const Findings& findings, const Truth& truth) const override {
    const PixelMap& map = findings.map(MapKind::classes);
    if (truth.file) {
      return shared(map.values, classes_in(*truth.file, map.size(), classes_), classes_);
    }
    return shared(map.values, truth.values ? *truth.values : painted(truth, map.size()), classes_);
  }

  /// Against float, a class weighs by its pixels: a few stray ones are no lost class. The largest,
  /// most often the background, would hide all else.
  Metrics rate(const Counts& sums) const override {
    if (!is_against_float) return {{"miou", mean_overlap(sums)}};
    std::vector<std::pair<double, double>> sizes;
    for (size_t i = 0; i < sums.size(); i += 2) sizes.emplace_back(sums[i + 1], sums[i]);
    sizes.erase(std::ranges::max_element(sizes));
    double either = 0;
    double both = 0;
    for (const auto& [own_either, own_both] : sizes) {
      either += own_either;
      both += own_both;
    }
    return {{"agreement", percent(both, either)}, {"miou", mean_overlap(sums)}};
  }

  int32_t classes_;
};

/// By name, or else in order after the background. What matches no class is background.
ClassMatch match_regions(std::span<const Category> categories, std::string_view what,
                         const Description& model, Reporter& reporter) {
  const ClassFinder class_named(model);
  ClassMatch match{mapped(categories, [&](const Category& one) { return class_named(one.name); })};
  const size_t unmatched = std::ranges::count(match.classes, std::optional<int32_t>());
  if (unmatched == categories.size()) {
    match = match_classes(categories, what, model, reporter, true);
    for (std::optional<int32_t>& own : match.classes) {
      if (own && std::ssize(categories) < model.classes()) ++*own;
    }
  } else if (unmatched > 0) {
    reporter.note("labels-unmatched"_code,
                  cat(unmatched, " of the ", categories.size(), " ", what,
                      " match no class by name, and count as the first class"));
  }
  return match;
}

}  // namespace

Truths Segmenting::read_labels(const ImageSet& images, const LabelPaths& paths,
                               const Description& model, Reporter& reporter) const {
  const Path& labels = given_labels(paths, "a folder of masks, or a COCO instances file");
  if (is_folder(labels)) return read_map_labels(images, labels, reporter);
  const auto match = [&](std::span<const Category> categories, std::string_view what) {
    return match_regions(categories, what, model, reporter);
  };
  return paired(images, read_coco_labels(labels, images, {.masks = true}, match), labels, reporter);
}

std::unique_ptr<Scoreboard> Segmenting::scoreboard(const Description& model, std::span<const Truth>,
                                                   Reporter&) const {
  return std::make_unique<OverlapBoard>(model.classes());
}

Truth Segmenting::as_truth(const Findings& findings) const {
  return {.values = findings.map(MapKind::classes).values};
}

double Segmenting::agreement(const Findings& a, const Findings& b) const {
  const PixelMap& own = a.map(MapKind::classes);
  if (own.regions.size() < 2) return 0;
  const Tensor other = resampled(b.map(MapKind::classes).values, own.size());
  return OverlapBoard::mean_overlap(OverlapBoard::shared(own.values, other, most_map_classes)) /
         100;
}

std::string Segmenting::in_words(const Drift& drift) const {
  return cat("keeps an IoU of ", fixed_text(drift.agreement, 1), "% with float's masks");
}

}  // namespace edgewise
