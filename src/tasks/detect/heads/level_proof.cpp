#include "tasks/detect/heads/level_proof.h"

#include <cmath>

namespace edgewise {
namespace {

/// The roundest number, to at most two decimals, that is within `noise` of `x`.
float tidy(float x, float noise) {
  for (const float parts : {1.0F, 2.0F, 4.0F, 10.0F, 100.0F}) {
    const float round = std::round(x * parts) / parts + 0.0F;
    if (std::abs(round - x) <= noise) return round;
  }
  return x;
}

/// The codings that a reading's channels allow.
std::vector<Detector> with_each_coding(const Detector& reading) {
  if (reading.format) return {reading};
  std::vector<Detector> list;
  const auto add = [&](BoxCoding coding, float offset, float gain = 1) -> Detector& {
    Detector& copy = list.emplace_back(reading);
    copy.box_coding = coding;
    copy.grids[0].offset = {offset, offset};
    copy.grids[0].gain = gain;
    if (coding != BoxCoding::dfl && coding != BoxCoding::distance) copy.reg_max.reset();
    return copy;
  };
  const bool has_bins = reading.reg_max > 1;
  const float pixel = 1 / reading.grids[0].step[0];
  for (const float offset : {0.5F, 0.0F}) {
    add(has_bins ? BoxCoding::dfl : BoxCoding::distance, offset);
  }
  if (has_bins) return list;
  for (const float offset : {0.0F, 0.5F}) {
    add(BoxCoding::distance, offset, pixel);
    for (const float gain : {1.0F, pixel}) add(BoxCoding::exp_distance, offset, gain);
    if (reading.grids[0].anchors == 1) add(BoxCoding::exp, offset);
  }
  add(BoxCoding::anchor, 0);
  // Darknet's `scale_x_y`.
  for (const float gain : {1.0F, 1.05F, 1.1F, 1.2F, 2.0F}) add(BoxCoding::anchor_exp, 0, gain);
  for (const bool y_first : {false, true}) add(BoxCoding::prior, 0.5F).y_first = y_first;
  return list;
}

/// Fitted numbers can also describe what is no head. Boxes in 0..1, read as pixels, are tiny priors
/// within the tolerance, and a table of the priors themselves has variances of 0.
bool is_plausible(const Detector& reading) {
  const bool has_size = !reading.anchors || std::min(reading.anchors->front()[0][0],
                                                     reading.anchors->front()[0][1]) > 1;
  return has_size && (!reading.variances ||
                      *std::min_element(reading.variances->begin(), reading.variances->end()) > 0);
}

/// Among the first candidates, the one whose value is nearest in size to 3, which fits best.
int64_t telling_candidate(const Level& level, Role role, int64_t channel) {
  const auto distance = [&](int64_t candidate) {
    return std::abs(std::abs(level.raw(role, candidate, channel)) - 3);
  };
  int64_t best = 0;
  for (int64_t i = 1; i < std::min<int64_t>(level.candidates(), 16); ++i) {
    if (distance(i) < distance(best)) best = i;
  }
  return best;
}

}  // namespace

LevelProver::LevelProver(const TailProber& tail, std::span<const ValueId> ends, InputSize input)
    : tail_(tail),
      input_(input),
      random_(tail.dense(12)),
      heads_(views_by_value(ends, random_.inputs)),
      matrices_(matrices_in(random_.results)),
      precision_(tail.is_half_precision() ? 1e-3F : 2e-5F) {}

std::span<const Tensor> LevelProver::at_zero() {
  if (!zero_) zero_ = tail_.dense(0);
  return zero_->results;
}

bool LevelProver::near(float found, float expected, float magnitude) const {
  const float rounding =
      tail_.is_quantized()
          ? 0.015F * (static_cast<float>(std::max(input_[0], input_[1])) + magnitude)
          : 0;
  return std::abs(found - expected) <= 0.01F + precision_ * magnitude + rounding;
}

std::optional<LevelProver::Place> LevelProver::locate(
    const Grid& grid, int64_t columns, FunctionRef<bool(const Place&)> accept) const {
  const int64_t rows = grid.cells() * grid.anchors;
  for (const Sheet& matrix : matrices_) {
    // The rows follow those of the levels before, unless the level has a tensor to itself.
    const int64_t first_row = rows == matrix.rows ? 0 : first_row_;
    if (first_row + rows > matrix.rows) continue;
    for (const int64_t adjacent : {1, grid.anchors}) {
      Place place{&matrix, first_row, 0, adjacent, grid.cells()};
      for (; place.column + columns <= matrix.columns; ++place.column) {
        if (accept(place)) return place;
      }
      if (grid.anchors == 1) break;
    }
  }
  return std::nullopt;
}

std::optional<LevelProver::Place> LevelProver::locate_values(
    const Grid& grid, int64_t columns,
    FunctionRef<float(int64_t candidate, int32_t column)> expected, float unit,
    float tolerance) const {
  const float first = expected(0, 0);
  return locate(grid, columns, [&](const Place& place) {
    const auto holds = [&](int64_t candidate, int32_t column, float value) {
      return std::abs(
                 place.matrix->at(random_.results, place.row(candidate), place.column + column) /
                     unit -
                 value) <= tolerance;
    };
    if (!holds(0, 0, first)) return false;
    for (int64_t i = 0; i < grid.cells() * grid.anchors; ++i) {
      for (int32_t column = 0; column < columns; ++column) {
        if (!holds(i, column, expected(i, column))) return false;
      }
    }
    return true;
  });
}

bool LevelProver::has_scores(const Detector& reading, float unit) const {
  const Grid& grid = reading.grids[0];
  const Level level = level_of(reading);
  const auto finds = [&](int64_t columns, FunctionRef<float(int64_t, int32_t)> expected) {
    // Under a root, tails add a little to keep the gradient finite. A quantized unit is rounded.
    const float tolerance = unit > 1 && tail_.is_quantized()  ? 0.01F
                            : reading.scoring.class_power < 1 ? 1e-4F
                                                              : 1e-5F;
    return locate_values(grid, columns, expected, unit, tolerance).has_value();
  };
  const auto objectness = [&](int64_t i, int32_t) { return level.objectness(i); };
  const auto probability = [&](int64_t i, int32_t c) { return level.class_probability(i, c); };
  if (finds(reading.classes, [&](int64_t i, int32_t c) { return level.score(i, c); })) return true;
  if (grid.find(Role::objectness) == nullptr || reading.scoring.class_power != 1) return false;
  // With one class, only their order tells objectness from class. In a product it does not matter.
  return finds(reading.classes + 1,
               [&](int64_t i, int32_t c) {
                 return c == 0 ? objectness(i, 0) : probability(i, c - 1);
               }) ||
         (reading.keypoints && finds(1, objectness) && finds(reading.classes, probability));
}

bool LevelProver::prove_scores(Detector& reading) const {
  // A root comes first, since the tail also holds the product under it.
  for (const float power : {0.5F, 1.0F}) {
    if (power != 1 && reading.grids[0].find(Role::objectness) == nullptr) continue;
    reading.scoring.objectness_power = reading.scoring.class_power = power;
    if (has_scores(reading, 1) || has_scores(reading, 100)) return true;
  }
  return false;
}

/// With all logits zero, a box has its anchor's size, and lies at its prior's centre.
void LevelProver::fit_anchors(Detector& reading, const Place& place, const BoxFormat& format) {
  Grid& grid = reading.grids[0];
  const auto box_in = [&](std::span<const Tensor> results, int64_t candidate) {
    return box_at(format, results, *place.matrix, place.row(candidate), place.column);
  };
  std::vector<Anchor>& anchors = reading.anchors.emplace().emplace_back();
  while (std::ssize(anchors) < grid.anchors) {
    const auto box = box_in(at_zero(), std::ssize(anchors) * grid.cells());
    anchors.push_back({tidy(box[2], precision_ * box[2]), tidy(box[3], precision_ * box[3])});
  }
  if (reading.box_coding != BoxCoding::prior) return;

  const Level level = level_of(reading);
  std::array<float, 4> variances{};
  for (int axis = 0; axis < 2; ++axis) {
    const float first = box_in(at_zero(), 0)[axis];
    const float gaps = level.cell(grid.cells() - 1)[axis];
    grid.step[axis] = tidy(
        gaps > 0 ? (box_in(at_zero(), grid.cells() - 1)[axis] - first) / gaps : 2 * first, 1e-4F);
    grid.offset[axis] = tidy(first / grid.step[axis], 1e-5F);
    for (const int part : {0, 2}) {
      const int channel = part + (reading.y_first ? 1 - axis : axis);
      const int64_t i = telling_candidate(level, Role::box, channel);
      const auto moved = box_in(random_.results, i);
      const auto prior = box_in(at_zero(), i);
      const float change = part == 0 ? (moved[axis] - prior[axis]) / prior[axis + 2]
                                     : std::log(moved[axis + 2] / prior[axis + 2]);
      variances[part + axis] = std::round(change / level.raw(Role::box, i, channel) * 1e4F) / 1e4F;
    }
  }
  reading.variances = variances;
}

std::optional<float> LevelProver::box_error(const Detector& reading, const Place& place,
                                            const BoxFormat& format) const {
  const Level level = level_of(reading);
  float error = 0;
  for (int64_t i = 0; i < level.candidates(); ++i) {
    const auto [left, top, right, bottom] = level.box(i);
    const RotatedBox ours = reading.angle ? level.rotated_box(i)
                                          : RotatedBox{(left + right) / 2, (top + bottom) / 2,
                                                       right - left, bottom - top};
    const auto theirs = box_at(format, random_.results, *place.matrix, place.row(i), place.column);
    const float magnitude =
        std::abs(ours[0]) + std::abs(ours[1]) + std::abs(ours[2]) + std::abs(ours[3]);
    for (size_t k = 0; k < theirs.size(); ++k) {
      if (!near(theirs[k], ours[k], magnitude)) return std::nullopt;
      error += std::abs(theirs[k] - ours[k]) / (1 + magnitude);
    }
  }
  return error;
}

bool LevelProver::prove_boxes(Detector& reading) {
  const std::vector<BoxFormat> formats = all_box_formats(input_);
  std::optional<float> least_error;
  for (Detector& coded : with_each_coding(reading)) {
    std::optional<float> error;
    locate(coded.grids[0], 4, [&](const Place& at) {
      return std::ranges::any_of(formats, [&](const BoxFormat& format) {
        if (needs_anchors(coded.box_coding)) fit_anchors(coded, at, format);
        if (!is_plausible(coded)) return false;
        error = box_error(coded, at, format);
        return error.has_value();
      });
    });
    if (!error || error >= least_error.value_or(HUGE_VALF)) continue;
    least_error = error;
    reading = coded;
    // Only a quantized tail's wide tolerance can admit a second coding.
    if (!tail_.is_quantized()) break;
  }
  if (reading.box_coding == BoxCoding::prior) {
    reading.strides[0] = static_cast<int32_t>(std::lround(reading.grids[0].step[0]));
  }
  return least_error.has_value();
}

bool LevelProver::prove_keypoints(Detector& reading) {
  const Grid& grid = reading.grids[0];
  const Level level = level_of(reading);
  KeypointCoding& coding = *reading.keypoints;
  const float noise = tail_.is_quantized() ? 0.1F : 2e-3F;
  const auto fits = [&](const Place& place, const Point& unit) {
    const auto value = [&](std::span<const Tensor> results, int64_t i, int64_t column) {
      return place.matrix->at(results, place.row(i), place.column + column);
    };
    const int64_t telling = telling_candidate(level, Role::keypoints, 0);
    const float shift = (value(random_.results, telling, 0) - value(at_zero(), telling, 0)) *
                        unit[0] /
                        (coding.in_anchors ? level.anchor_size(telling, 0) : grid.step[0]);
    const float gain = shift / level.raw(Role::keypoints, telling, 0);
    const float offset = value(at_zero(), 0, 0) * unit[0] / grid.step[0];
    coding.gain = tidy(gain, noise);
    coding.offset = tidy(offset, noise);
    for (int64_t index = 0; index < level.candidates() * coding.count; ++index) {
      const int64_t i = index / coding.count;
      const int64_t column = index % coding.count * coding.values;
      const auto [position, visibility] = level.keypoint(i, index % coding.count);
      const bool same =
          near(value(random_.results, i, column) * unit[0], position[0], std::abs(position[0])) &&
          near(value(random_.results, i, column + 1) * unit[1], position[1],
               std::abs(position[1])) &&
          (!visibility || std::abs(value(random_.results, i, column + 2) - *visibility) <= 1e-5F);
      if (!same) return false;
    }
    return true;
  };
  const auto fits_a_unit = [&](const Place& place) {
    return fits(place, {1, 1}) ||
           fits(place, {static_cast<float>(input_[0]), static_cast<float>(input_[1])});
  };
  if (locate(grid, reading.channels(Role::keypoints), fits_a_unit)) return true;
  coding.in_anchors = true;
  return reading.anchors && locate(grid, reading.channels(Role::keypoints), fits_a_unit);
}

std::optional<Detector> LevelProver::prove(Detector reading, int64_t first_row) {
  first_row_ = first_row;
  if (!prove_scores(reading) || !prove_boxes(reading) ||
      (reading.keypoints && !prove_keypoints(reading))) {
    return std::nullopt;
  }
  const Grid& grid = reading.grids[0];
  const Level level = level_of(reading);
  if (reading.angle &&
      !locate_values(grid, 1, [&](int64_t i, int32_t) { return level.rotated_box(i)[4]; })) {
    return std::nullopt;
  }
  if (reading.masks && !locate_values(grid, *reading.masks, [&](int64_t i, int32_t c) {
        return level.raw(Role::mask_coefficients, i, c);
      })) {
    return std::nullopt;
  }
  return reading;
}

}  // namespace edgewise
