#include "tasks/detect/faults/reproduction.h"

#include <cmath>

namespace edgewise {
namespace {

constexpr float score_slack = 0.15F;

Detection clipped(Detection detection, const Placement& placement) {
  for (size_t i = 0; i < detection.box.size(); ++i) {
    const auto side = static_cast<float>((i % 2 == 0 ? placement.x : placement.y).original);
    detection.box[i] = std::clamp(detection.box[i], 0.0F, side);
  }
  return detection;
}

/// Whether they are the same but for a board's rounding.
bool resembles(const Detection& a, const Detection& b, Resemblance in) {
  if ((in.classes && a.class_index != b.class_index) ||
      !(std::abs(a.score - b.score) <= score_slack * std::max(1.0F, b.score))) {
    return false;
  }
  for (int axis = 0; axis < 2; ++axis) {
    const float near = a.box[axis] - b.box[axis];
    const float far = a.box[axis + 2] - b.box[axis + 2];
    const float slack = 1.5F + 0.06F * std::abs(b.box[axis + 2] - b.box[axis]);
    const float apart = in.sizes ? std::max(std::abs(near), std::abs(far)) : std::abs(near + far);
    if (!(apart <= slack)) return false;
  }
  return true;
}

}  // namespace

std::vector<Detection> candidates_of(HeadValues values, const DecodedImage& image) {
  Detector& detector = values.detector;
  detector.masks.reset();
  detector.keypoints.reset();
  detector.selection = {};
  detector.selection.tail = Tail::topk;  // Nothing is suppressed.
  std::vector<Shape> shapes;
  shapes.reserve(values.heads.size());
  for (const Tensor& head : values.heads) shapes.push_back(head.shape());
  try {
    detector.check(shapes, Layout::nchw);
  } catch (const Invalid&) {
    return {};  // Such a decoder would read beyond its tensors.
  }
  float lowest = 1;
  for (const Detection& given : image.given) lowest = std::min(lowest, given.score);
  return detect(detector, views_of(values.heads), Layout::nchw,
                {std::max(lowest - score_slack, lowest / 3), 1, INT32_MAX});
}

std::vector<Detection> placed(std::vector<Detection> candidates, const Placement& placement) {
  for (Detection& candidate : candidates) map_to_image(candidate, placement);
  return candidates;
}

double share_reproduced(std::span<const DecodedImage> images, const Simulation& simulate,
                        Resemblance in) {
  double reproduced = 0;
  double total = 0;
  for (const DecodedImage& image : images) {
    if (image.given.empty()) continue;
    // The user's decoder may or may not clip.
    std::vector<Detection> candidates = simulate(image);
    for (Detection& own : candidates) own = clipped(std::move(own), image.placement);
    for (const Detection& given : image.given) {
      const Detection wanted = clipped(given, image.placement);
      const auto is_it = [&](const Detection& own) { return resembles(wanted, own, in); };
      if (std::ranges::any_of(candidates, is_it)) ++reproduced;
      ++total;
    }
  }
  return total > 0 ? reproduced / total : 0;
}

}  // namespace edgewise
