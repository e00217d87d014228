#include "tasks/depth/task.h"

#include <numeric>
#include "base/reflect.h"
#include "data/map_labels.h"
#include "tasks/map_outputs.h"
#include "tasks/tally.h"

namespace edgewise {
namespace {

/// Pixels with both a result and a label.
struct DepthPairs {
  std::vector<float> found;
  std::vector<float> expected;

  DepthPairs(const Tensor& results, const Tensor& labels, float floor) {
    for (int64_t at = 0; at < results.elements(); ++at) {
      const float label = labels.view().as<float>()[at];
      if (!(label > floor && label < HUGE_VALF)) continue;
      found.push_back(results.view().as<float>()[at]);
      expected.push_back(label);
    }
  }
};

/// The lower one, as in PyTorch.
double median_of(std::vector<float> values) {
  const auto middle = values.begin() + (std::ssize(values) - 1) / 2;
  std::ranges::nth_element(values, middle,
                           [](float a, float b) { return std::strong_order(a, b) < 0; });
  return *middle;
}

/// The least-squares line from one to the other.
struct DepthLine {
  double slope = 0;
  double offset = 0;
  double correlation = 0;

  DepthLine(std::span<const float> from, std::span<const float> to) {
    const auto mean_of = [](std::span<const float> all) {
      return std::accumulate(all.begin(), all.end(), 0.0) / static_cast<double>(all.size());
    };
    const double x = mean_of(from);
    const double y = mean_of(to);
    std::array<double, 3> sums{1e-30, 0, 1e-30};
    for (size_t i = 0; i < from.size(); ++i) {
      sums = {sums[0] + (from[i] - x) * (from[i] - x), sums[1] + (from[i] - x) * (to[i] - y),
              sums[2] + (to[i] - y) * (to[i] - y)};
    }
    slope = sums[1] / sums[0];
    offset = y - slope * x;
    correlation = sums[1] / std::sqrt(sums[0] * sums[2]);
  }
};

/// Each image is aligned both as depth and as inverse depth. The sign of all their correlations
/// says which the model gives.
class DepthBoard final : public Tally {
 public:
  double smooth_score(size_t index) const override {
    return counts_of(index).empty() ? 0 : std::abs(counts_of(index)[correlation]);
  }

 private:
  enum Slot : uint8_t { images, correlation, close, error, inverse_close, inverse_error };

  static std::pair<double, double> closeness(const DepthPairs& pairs, auto aligned) {
    double within = 0;
    double relative = 0;
    for (size_t i = 0; i < pairs.found.size(); ++i) {
      const double own = aligned(pairs.found[i]);
      const double label = pairs.expected[i];
      within += own < 1.25 * label && label < 1.25 * own ? 1 : 0;
      relative += std::abs(own - label) / label;
    }
    const auto count = static_cast<double>(pairs.found.size());
    return {within / count, relative / count};
  }

  /// Float's depths need no aligning, and may be 0.
  static Counts against_float(const Tensor& found, const Tensor& expected) {
    const DepthPairs all(found, expected, -HUGE_VALF);
    double apart = 0;
    double whole = 1e-30;
    for (size_t i = 0; i < all.found.size(); ++i) {
      apart += std::abs(all.found[i] - all.expected[i]);
      whole += std::abs(all.expected[i]);
    }
    const DepthPairs positive(found, expected, 0);
    return {1, 1, positive.found.empty() ? 1 : closeness(positive, std::identity()).first,
            apart / whole};
  }

  Counts count(const Findings& findings, const Truth& truth) const override {
    constexpr size_t least_pixels = 10;
    constexpr float nearest = 0.001F;
    const PixelMap& map = findings.map(MapKind::depth);
    if (truth.values) return against_float(map.values, *truth.values);
    const DepthPairs pairs(map.values, LabelMap(truth.file.value(), false).in_size(map.size()),
                           nearest);
    if (pairs.found.size() < least_pixels) return {};
    const double scale = median_of(pairs.expected) / std::fmax(median_of(pairs.found), nearest);
    const auto direct =
        closeness(pairs, [&](float own) { return std::fmax(own * scale, nearest); });
    const DepthLine line(pairs.found,
                         mapped(pairs.expected, [](float depth) { return 1 / depth; }));
    const double least = 1 / std::ranges::max(pairs.expected);
    const auto inverse = closeness(
        pairs, [&](float own) { return 1 / std::fmax(own * line.slope + line.offset, least); });
    return {1,
            DepthLine(pairs.found, pairs.expected).correlation,
            direct.first,
            direct.second,
            inverse.first,
            inverse.second};
  }

  Metrics rate(const Counts& sums) const override {
    const bool is_inverse = sums[correlation] < 0;
    const double abs_rel = percent(sums[is_inverse ? inverse_error : error], sums[images]);
    Metrics metrics{{"delta1", percent(sums[is_inverse ? inverse_close : close], sums[images])},
                    {"abs_rel", abs_rel}};
    if (is_against_float) metrics.emplace(metrics.begin(), "agreement", 100 - abs_rel);
    return metrics;
  }
};

}  // namespace

bool EstimatingDepth::is_stated_in(const Metadata& metadata) const {
  return metadata.contains("task") && metadata.at("task") == name;
}

std::optional<Recognition> EstimatingDepth::recognise(Model& model, const ParseFlags& flags,
                                                      Reporter&) const {
  if (!is_asked(flags)) return std::nullopt;
  for (const MapOutput& output : map_outputs(model, Stripped::resize)) {
    if (output.map.channels == 1) {
      return reading(DepthDecoder{output.map}, {output.head}, map_cut_reason);
    }
  }
  return std::nullopt;
}

Judge EstimatingDepth::judge(const Model& model) const {
  return judge_by(model, "depth", model.description.decoder<DepthDecoder>()->map);
}

double EstimatingDepth::agreement(const Findings& a, const Findings& b) const {
  const PixelMap& own = a.map(MapKind::depth);
  const Tensor other = resampled(b.map(MapKind::depth).values, own.size());
  return std::fmax(DepthLine(own.values.values<float>(), other.values<float>()).correlation, 0);
}

Truths EstimatingDepth::read_labels(const ImageSet& images, const LabelPaths& paths,
                                    const Description&, Reporter& reporter) const {
  constexpr auto wanted = "a folder with a .npy array or a 16-bit PNG for each image";
  const Path& labels = given_labels(paths, wanted);
  if (is_folder(labels)) return read_map_labels(images, labels, reporter);
  throw Error("invalid-labels"_code, cat("`", labels, "` is not a folder"), cat("give ", wanted));
}

std::unique_ptr<Scoreboard> EstimatingDepth::scoreboard(const Description&, std::span<const Truth>,
                                                        Reporter&) const {
  return std::make_unique<DepthBoard>();
}

Truth EstimatingDepth::as_truth(const Findings& findings) const {
  return {.values = findings.map(MapKind::depth).values};
}

std::string EstimatingDepth::in_words(const Drift& drift) const {
  return cat("is within ", fixed_text(100 - drift.agreement, 2), "% of float's depths on average");
}

Document EstimatingDepth::describe(const Description& model) const {
  return to_document(*model.decoder<DepthDecoder>());
}

std::string EstimatingDepth::summary(const Description&) const { return "depth estimator"; }

}  // namespace edgewise
