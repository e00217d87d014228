#include "decode/level.h"

#include <cmath>
#include <cstring>
#include <numbers>

#include "kernels/reference/scalar.h"

namespace edgewise {
namespace {

/// The values' largest, and the sums of `exp(value - largest)` plain and weighted by position.
struct SoftmaxSums {
  float peak;
  float total = 0;
  float weighted = 0;

  template <class Values>
  SoftmaxSums(const Values& values, int64_t first, int64_t count) : peak(values[first]) {
    for (int64_t i = 1; i < count; ++i) peak = std::max(peak, values[first + i]);
    for (int64_t i = 0; i < count; ++i) {
      const float weight = scalar::exp(values[first + i] - peak);
      total += weight;
      weighted += weight * static_cast<float>(i);
    }
  }
};

bool any_above(const float* values, int32_t count, float floor) {
  using Floats = float __attribute__((vector_size(16)));
  decltype(Floats{} > 0) above{};
  int32_t index = 0;
  for (Floats four; index + 4 <= count; index += 4) {
    std::memcpy(&four, values + index, sizeof four);
    above |= four > floor;
  }
  return (above[0] | above[1] | above[2] | above[3]) != 0 ||
         std::any_of(values + index, values + count, [=](float value) { return value > floor; });
}

float to_power(float x, float power) { return power == 1 ? x : std::pow(x, power); }

}  // namespace

Level::Level(const Detector& detector, size_t index, std::span<const ConstView> heads,
             Layout layout)
    : detector_(detector), grid_(detector.grids[index]) {
  if (detector.anchors) anchors_ = (*detector.anchors)[index];
  for (const Strip& strip : grid_.strips) {
    const ConstView head = heads[strip.head];
    placed_[static_cast<size_t>(strip.role)] = {head.as<float>(),
                                                strip.stored_in(head.shape(), layout)};
  }
}

Point Level::cell(int64_t candidate) const {
  const int64_t row = candidate / grid_.width % grid_.height;
  return {static_cast<float>(candidate % grid_.width), static_cast<float>(row)};
}

Level::Values Level::values(Role role, int64_t candidate) const {
  const auto& [data, strip] = placed_[static_cast<size_t>(role)];
  const auto row = static_cast<int32_t>(candidate) / grid_.width;
  const auto column = static_cast<int32_t>(candidate) % grid_.width;
  return {data + strip.first + row / grid_.height * strip.anchor_step +
              row % grid_.height * strip.row_step + column * strip.column_step,
          strip.channel_step};
}

Level::Values Level::class_values(int64_t candidate) const {
  const Values all = values(Role::classes, candidate);
  return {&all[detector_.scoring.first_class()], all.step};
}

float Level::anchor_size(int64_t candidate, int axis) const {
  return anchors_.empty() ? 0 : anchors_[candidate / grid_.cells()][axis];
}

std::array<float, 2> Level::extent(int64_t candidate, int axis) const {
  const Values t = values(Role::box, candidate);
  const int64_t channel = detector_.y_first ? 1 - axis : axis;
  const float at = cell(candidate)[axis] + grid_.offset[axis];
  const float step = grid_.step[axis];
  const float gain = grid_.gain;
  const float anchor = anchor_size(candidate, axis);
  const float shift = t[channel];
  const float size = t[channel + 2];
  const auto around = [](float centre, float length) {
    return std::array{centre - length / 2, centre + length / 2};
  };

  switch (detector_.box_coding) {
    case BoxCoding::dfl: {
      const int64_t bins = *detector_.reg_max;
      const SoftmaxSums before(t, channel * bins, bins);
      const SoftmaxSums after(t, (channel + 2) * bins, bins);
      return {(at - before.weighted / before.total) * step,
              (at + after.weighted / after.total) * step};
    }
    case BoxCoding::distance: return {(at - shift * gain) * step, (at + size * gain) * step};
    case BoxCoding::exp_distance:
      return {(at - scalar::exp(shift) * gain) * step, (at + scalar::exp(size) * gain) * step};
    case BoxCoding::anchor: {
      const float root = 2 * scalar::sigmoid(size);
      return around((2 * scalar::sigmoid(shift) - 0.5F + at) * step, root * root * anchor);
    }
    case BoxCoding::exp: return around((shift + at) * step, scalar::exp(size) * step);
    case BoxCoding::anchor_exp:
      return around((scalar::sigmoid(shift) * gain - (gain - 1) / 2 + at) * step,
                    scalar::exp(size) * anchor);
    case BoxCoding::prior:
      return around(at * step + shift * (*detector_.variances)[axis] * anchor,
                    scalar::exp(size * (*detector_.variances)[axis + 2]) * anchor);
    case BoxCoding::tanh:
      return around((std::tanh(shift) + at) * step,
                    scalar::sigmoid(size) * step *
                        static_cast<float>(axis == 0 ? grid_.width : grid_.height));
    case BoxCoding::pixels:
    case BoxCoding::table: break;
  }
  return around(at * step + shift, size);
}

Box Level::box(int64_t candidate) const {
  if (detector_.format) {
    const Values t = values(Role::box, candidate);
    return detector_.format->box({t[0], t[1], t[2], t[3]});
  }
  const auto [left, right] = extent(candidate, 0);
  const auto [top, bottom] = extent(candidate, 1);
  return {left, top, right, bottom};
}

RotatedBox Level::rotated_box(int64_t candidate) const {
  float angle = raw(Role::angle, candidate, 0);
  if (detector_.angle == AngleCoding::sigmoid) {
    angle = (scalar::sigmoid(angle) - 0.25F) * std::numbers::pi_v<float>;
  }
  const auto [left, top, right, bottom] = box(candidate);
  const float pivot_x = (cell(candidate)[0] + grid_.offset[0]) * grid_.step[0];
  const float pivot_y = (cell(candidate)[1] + grid_.offset[1]) * grid_.step[1];
  const float x = (left + right) / 2 - pivot_x;
  const float y = (top + bottom) / 2 - pivot_y;
  return {pivot_x + x * std::cos(angle) - y * std::sin(angle),
          pivot_y + x * std::sin(angle) + y * std::cos(angle), right - left, bottom - top, angle};
}

Keypoint Level::keypoint(int64_t candidate, int64_t index) const {
  const KeypointCoding& coding = *detector_.keypoints;
  const Values t = values(Role::keypoints, candidate);
  Keypoint point;
  for (int axis = 0; axis < 2; ++axis) {
    float unit = detector_.box_coding == BoxCoding::pixels ? 1 : grid_.step[axis];
    if (coding.in_anchors) unit = anchor_size(candidate, axis);
    point.position[axis] = coding.gain * t[index * coding.values + axis] * unit +
                           (cell(candidate)[axis] + coding.offset) * grid_.step[axis];
  }
  if (coding.values == 3) point.visibility = scalar::sigmoid(t[index * 3 + 2]);
  return point;
}

float Level::objectness(int64_t candidate) const {
  if (placed_[static_cast<size_t>(Role::objectness)].data == nullptr) return 1;
  const float value = raw(Role::objectness, candidate, 0);
  return detector_.scoring.activation == Activation::none ? value : scalar::sigmoid(value);
}

float Level::class_probability(int64_t candidate, int32_t class_index) const {
  const float value = class_values(candidate)[class_index];
  if (detector_.scoring.activation == Activation::none) return value;
  if (detector_.scoring.activation == Activation::sigmoid) return scalar::sigmoid(value);
  const SoftmaxSums sums(values(Role::classes, candidate), 0, detector_.channels(Role::classes));
  return scalar::exp(value - sums.peak) / sums.total;
}

float Level::score(int64_t candidate, int32_t class_index) const {
  return to_power(objectness(candidate), detector_.scoring.objectness_power) *
         to_power(class_probability(candidate, class_index), detector_.scoring.class_power);
}

std::optional<int32_t> Level::best_class(int64_t candidate, float floor) const {
  const Values logits = class_values(candidate);
  std::optional<int32_t> best;
  if (logits.step == 1 && !any_above(&logits[0], detector_.classes, floor)) return best;
  for (int32_t index = 0; index < detector_.classes; ++index) {
    if (logits[index] > floor) [[unlikely]] {
      floor = logits[index];
      best = index;
    }
  }
  return best;
}

}  // namespace edgewise
