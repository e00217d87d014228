#include "tasks/scale_probe.h"

#include <set>

#include "data/wrong_scale.h"

namespace edgewise {
namespace {

constexpr float byte_scale = UINT8_MAX;

/// Inputs that are far too large saturate a detector's scores all over the picture.
bool is_flood(std::span<const Detection> found) {
  constexpr ptrdiff_t many = 10;
  constexpr size_t most = 300;
  const auto is_certain = [](const Detection& one) { return one.score > 0.999F; };
  return found.size() >= most || std::ranges::count_if(found, is_certain) >= many;
}

class ScaleProbe {
 public:
  ScaleProbe(const Runner& runner, const SampleSet& samples, size_t count, int threads)
      : port_(runner.model().description.inputs[0]),
        samples_(samples.spread(count)),
        session_(runner, threads) {}

  std::optional<Error> floods() {
    for (size_t index = 0; index < samples_.size(); ++index) {
      if (!is_in_bytes(index)) return std::nullopt;
      const std::vector<Detection> given = detections(index, 1);
      if (!is_flood(given)) return std::nullopt;
      const std::vector<Detection> scaled = detections(index, 1 / byte_scale);
      if (scaled.empty() || is_flood(scaled)) continue;
      return wrong_scale(port_, samples_,
                         cat("it finds ", given.size(), " objects in `", sample(index).name,
                             "`, and ", scaled.size(), " at a 255th of them"),
                         true);
    }
    return std::nullopt;
  }

  bool finds_nothing() {
    for (size_t index = 0; index < samples_.size(); ++index) {
      if (!detections(index, 1).empty()) return false;
    }
    return true;
  }

  std::optional<Error> finds_more_in_bytes() {
    size_t successes = 0;
    for (size_t index = 0; index < samples_.size(); ++index) {
      if (is_in_bytes(index)) return std::nullopt;
      const std::vector<Detection> found = detections(index, byte_scale);
      if (is_flood(found)) return std::nullopt;
      if (!found.empty() && found[0].score > 0.6F) ++successes;
    }
    if (successes < 3 || 3 * successes < samples_.size()) return std::nullopt;
    return wrong_scale(port_, samples_,
                       cat("it finds nothing in ", counted(samples_.size(), "sample"),
                           ", and objects in ", successes, " of them at 255 times the values"),
                       false);
  }

  /// At a wrong scale, a classifier gives the same few classes for everything.
  std::optional<Error> collapses() {
    const size_t half = samples_.size() / 2;
    const size_t given = classes_seen(1, 0, half);
    const size_t enough = std::max<size_t>(2 * given + 2, 12);
    if (enough > samples_.size()) return std::nullopt;
    // The usual ranges are 0 to 1 and -1 to 1, or bytes with or without their mean.
    const bool is_large = is_in_bytes(0);
    const std::array<std::pair<float, float>, 2> others =
        is_large ? std::array{std::pair{1 / byte_scale, 0.0F}, std::pair{2 / byte_scale, -1.0F}}
                 : std::array{std::pair{byte_scale, 0.0F}, std::pair{byte_scale, -115.0F}};
    for (const auto& [factor, shift] : others) {
      const size_t seen = classes_seen(factor, shift, SIZE_MAX);
      if (seen < enough) continue;
      return wrong_scale(
          port_, samples_,
          cat("it sees ", counted(given, "class"), " in ", samples_.size(), " samples, and ", seen,
              " at a ", is_large ? "smaller" : "larger", " scale"),
          is_large);
    }
    return std::nullopt;
  }

 private:
  const Sample& sample(size_t index) {
    if (loaded_ != index) sample_ = samples_.load(index);
    loaded_ = index;
    return sample_;
  }

  bool is_in_bytes(size_t index) {
    const auto [low, high] = range_of(sample(index).inputs[0]);
    return std::max(-low, high) > 16;
  }

  Findings findings(size_t index, float factor, float shift = 0) {
    std::vector<Tensor> inputs = sample(index).inputs;
    inputs[0] = Tensor(inputs[0].view());
    for (float& value : inputs[0].mutable_values<float>()) value = value * factor + shift;
    session_.run(inputs, false);
    return session_.decode(
        {}, {.score_threshold = 0.25F, .iou_threshold = {}, .max_detections = {}, .masks = false});
  }

  std::vector<Detection> detections(size_t index, float factor) {
    return findings(index, factor).detections.value();
  }

  size_t classes_seen(float factor, float shift, size_t enough) {
    std::set<int32_t> seen;
    for (size_t index = 0; index < samples_.size() && seen.size() < enough; ++index) {
      const std::vector<RankedClass> ranked = findings(index, factor, shift).classes.value();
      if (!ranked.empty()) seen.insert(ranked[0].class_index);
    }
    return seen.size();
  }

  const Port& port_;
  SampleSet samples_;
  Session session_;
  Sample sample_;
  size_t loaded_ = SIZE_MAX;
};

}  // namespace

void check_findings(const Runner& in_float, const SampleSet& samples, Use use, Trust trust,
                    int threads, Reporter& reporter) {
  const Model& model = in_float.model();
  if (!takes_float_pictures(model) || model.description.classes() == 0) return;
  std::optional<Error> fault;
  if (model.description.detector) {
    fault = ScaleProbe(in_float, samples, 4, threads).floods();
    ScaleProbe probe(in_float, samples, 32, threads);
    if (!fault && use == Use::calibration && probe.finds_nothing()) {
      fault = probe.finds_more_in_bytes();
      if (!fault) {
        reporter.warn("nothing-found"_code,
                      "the float model finds nothing in the calibration samples",
                      "int8 then has no range for real objects: give samples that show some, or "
                      "check the preprocessing with `edgewise doctor`");
      }
    }
  } else if (constexpr size_t count = 32; use == Use::calibration) {
    fault = ScaleProbe(in_float, samples, count, threads).collapses();
  }
  if (fault) refuse_samples(*fault, trust, reporter);
}

}  // namespace edgewise
