#include "tasks/matte/task.h"

#include "base/reflect.h"
#include "data/coco_labels.h"
#include "data/map_labels.h"
#include "tasks/map_outputs.h"
#include "tasks/tally.h"

namespace edgewise {
namespace {

/// As uint8, whether white is 1, 255 or 65535.
Tensor alpha_in(const Path& file, ImageSize size) {
  const LabelMap label(file, false);
  const Tensor values = label.in_size(size);
  const float peak = std::ranges::max(values.values<float>());
  const float white = peak <= 1 ? 1 : std::max(label.white, 255.0F);
  Tensor alpha({DType::uint8, values.shape(), {}});
  std::ranges::transform(values.values<float>(), alpha.mutable_view().as<uint8_t>(),
                         [&](float value) {
                           return static_cast<uint8_t>(
                               std::lround(std::fmin(std::fmax(value / white, 0), 1) * UINT8_MAX));
                         });
  return alpha;
}

class MatteBoard final : public Tally {
 public:
  /// The foreground of both and of either, the error, and the pixels.
  static Counts compared(const Tensor& found, const Tensor& expected) {
    std::array<int64_t, 3> sums{};
    for (int64_t at = 0; at < found.elements(); ++at) {
      const int own = found.view().as<uint8_t>()[at];
      const int label = expected.view().as<uint8_t>()[at];
      sums = {sums[0] + ((own & label) >> 7), sums[1] + ((own | label) >> 7),
              sums[2] + std::abs(own - label)};
    }
    Counts counts(sums.begin(), sums.end());
    counts.push_back(static_cast<double>(UINT8_MAX * found.elements()));
    return counts;
  }

  double smooth_score(size_t index) const override {
    const Counts& own = counts_of(index);
    return own[0] / (own[1] + 1) / 2 + (1 - own[2] / own[3]) / 2;
  }

 private:
  Counts count(const Findings& findings, const Truth& truth) const override {
    const PixelMap& map = findings.map(MapKind::matte);
    if (truth.file) return compared(map.values, alpha_in(*truth.file, map.size()));
    return compared(map.values, truth.values ? *truth.values : painted(truth, map.size()));
  }

  Metrics rate(const Counts& sums) const override {
    return {{"iou", percent(sums[0], sums[1])}, {"mae", percent(sums[2], sums[3])}};
  }
};

/// The category with the class's name, or without one the only category, or else people.
ClassMatch match_foreground(std::span<const Category> categories, std::string_view what,
                            const Description& model, Reporter& reporter) {
  const bool is_alone =
      model.class_names.empty() && std::ranges::count(categories, true, &Category::is_used) <= 1;
  const std::string wanted = model.class_names.empty() ? "person" : model.class_names[0];
  ClassMatch match{mapped(categories, [&](const Category& one) {
    return is_alone || lowercase(one.name) == lowercase(wanted) ? std::optional<int32_t>(UINT8_MAX)
                                                                : std::nullopt;
  })};
  const char* help = "name the foreground's category in a file for --class-names";
  if (!contains(match.classes, UINT8_MAX)) {
    throw Error("labels-unmatched"_code, cat("none of the ", what, " is `", wanted, "`"), help);
  }
  if (!is_alone && model.class_names.empty()) {
    reporter.note("labels-unmatched"_code, "taking `person` for the foreground", help);
  }
  return match;
}

}  // namespace

std::optional<Recognition> Matting::recognise(Model& model, const ParseFlags& flags,
                                              Reporter& reporter) const {
  const auto output = is_asked(flags) ? probability_output(model, reporter) : std::nullopt;
  if (!output) return std::nullopt;
  return reading(MatteDecoder{output->map}, {output->head}, map_cut_reason);
}

Judge Matting::judge(const Model& model) const {
  return judge_by(model, "matte", model.description.decoder<MatteDecoder>()->map);
}

double Matting::agreement(const Findings& a, const Findings& b) const {
  const PixelMap& own = a.map(MapKind::matte);
  const auto sums =
      MatteBoard::compared(own.values, resampled(b.map(MapKind::matte).values, own.size()));
  return sums[0] / (sums[1] + 1);
}

Truths Matting::read_labels(const ImageSet& images, const LabelPaths& paths,
                            const Description& model, Reporter& reporter) const {
  const Path& labels = given_labels(paths, "a folder of masks, or a COCO instances file");
  if (is_folder(labels)) return read_map_labels(images, labels, reporter);
  const auto match = [&](std::span<const Category> categories, std::string_view what) {
    return match_foreground(categories, what, model, reporter);
  };
  return paired(images, read_coco_labels(labels, images, {.masks = true}, match), labels, reporter);
}

std::unique_ptr<Scoreboard> Matting::scoreboard(const Description&, std::span<const Truth>,
                                                Reporter&) const {
  return std::make_unique<MatteBoard>();
}

Truth Matting::as_truth(const Findings& findings) const {
  return {.values = findings.map(MapKind::matte).values};
}

std::string Matting::in_words(const Drift& drift) const {
  return cat("keeps an IoU of ", fixed_text(drift.agreement, 1), "% with float's mattes");
}

Document Matting::describe(const Description& model) const {
  return to_document(*model.decoder<MatteDecoder>());
}

std::string Matting::summary(const Description&) const { return "matting model"; }

}  // namespace edgewise
