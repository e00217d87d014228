#include "tasks/detect/task.h"

namespace edgewise {
namespace {

/// Inputs that are far too large saturate a detector's scores all over the image.
bool is_flood(std::span<const Detection> found) {
  constexpr ptrdiff_t many = 10;
  constexpr size_t most = 300;
  const auto is_certain = [](const Detection& one) { return one.score > 0.999F; };
  return found.size() >= most || std::ranges::count_if(found, is_certain) >= many;
}

std::optional<Error> floods(ScaleProbe& probe) {
  for (size_t index = 0, count = probe.choose(4); index < count; ++index) {
    if (!probe.is_in_bytes(index)) return std::nullopt;
    const std::vector<Detection> given = probe.findings(index, 1).detections;
    if (!is_flood(given)) return std::nullopt;
    const std::vector<Detection> scaled =
        probe.findings(index, 1 / ScaleProbe::byte_scale).detections;
    if (scaled.empty() || is_flood(scaled)) continue;
    return probe.fault(cat("it finds ", given.size(), " objects in `", probe.sample(index).name,
                           "`, and ", scaled.size(), " with the values divided by 255"),
                       true);
  }
  return std::nullopt;
}

std::optional<Error> finds_more_in_bytes(ScaleProbe& probe, size_t count) {
  size_t successes = 0;
  for (size_t index = 0; index < count; ++index) {
    if (probe.is_in_bytes(index)) return std::nullopt;
    const std::vector<Detection> found = probe.findings(index, ScaleProbe::byte_scale).detections;
    if (is_flood(found)) return std::nullopt;
    if (!found.empty() && found[0].score > 0.6F) ++successes;
  }
  if (successes < 3 || 3 * successes < count) return std::nullopt;
  return probe.fault(cat("it finds nothing in ", counted(count, "sample"), ", and objects in ",
                         successes, " of them at 255 times the values"),
                     false);
}

}  // namespace

std::optional<Error> Detecting::scale_fault(ScaleProbe& probe, Use use, Reporter& reporter) const {
  if (std::optional<Error> fault = floods(probe); fault || use != Use::calibration) return fault;
  const size_t count = probe.choose(32);
  for (size_t index = 0; index < count; ++index) {
    if (!probe.findings(index, 1).detections.empty()) return std::nullopt;
  }
  if (std::optional<Error> fault = finds_more_in_bytes(probe, count)) return fault;
  reporter.warn("nothing-found"_code, "the float model finds nothing in the calibration samples",
                "int8 then has no range for real objects: give samples that show some, or check "
                "the preprocessing with `edgewise doctor`");
  return std::nullopt;
}

double Detecting::agreement(const Findings& a, const Findings& b) const {
  double shared = 0;
  double total = 1;  // So that finding little is no agreement.
  for (const Detection& other : b.detections) total += other.score;
  for (const Detection& own : a.detections) {
    double best = 0;
    for (const Detection& other : b.detections) {
      if (other.class_index != own.class_index) continue;
      best = std::max<double>(best, std::min(own.score, other.score) * overlap(own.box, other.box));
    }
    shared += best;
    total += own.score;
  }
  return 2 * shared / total;
}

std::pair<size_t, size_t> Detecting::found_again(const Findings& a, const Findings& b) const {
  const auto is_in_b = [&](const Detection& own) {
    return std::ranges::any_of(b.detections, [&](const Detection& other) {
      return other.class_index == own.class_index && overlap(other.box, own.box) > 0.5F;
    });
  };
  return {a.detections.size(), std::ranges::count_if(a.detections, is_in_b)};
}

/// A candidate has a box, the scores, and anything else.
std::optional<ScoreColumns> Detecting::score_columns(const Description& model,
                                                     const Shape& shape) const {
  const Detector& detector = detector_of(model);
  const int64_t end = 4 + detector.channels(Role::classes) +
                      (detector.grids[0].find(Role::objectness) != nullptr ? 1 : 0);
  const int64_t count = end + detector.channels(Role::mask_coefficients) +
                        detector.channels(Role::keypoints) + (detector.angle ? 1 : 0);
  for (int axis = shape.rank() - 1; axis >= 0; --axis) {
    if (shape[axis] == count) return ScoreColumns{count, dense_strides(shape)[axis], 4, end};
  }
  return std::nullopt;
}

}  // namespace edgewise
