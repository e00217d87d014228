#include "decode/detector.h"

#include "kernels/reference/scalar.h"

namespace edgewise {
namespace {

size_t heads_per_level(const Detector& detector) {
  return detector.box_coding == BoxCoding::dfl ? 2 : 1;
}

/// The mean bin under a softmax.
template <class Logits>
float expected_bin(const Logits& logits, int32_t first, int32_t bins) {
  float peak = logits[first];
  for (int32_t bin = 1; bin < bins; ++bin) peak = std::max(peak, logits[first + bin]);
  float total = 0;
  float weighted = 0;
  for (int32_t bin = 0; bin < bins; ++bin) {
    const float weight = scalar::exp(logits[first + bin] - peak);
    total += weight;
    weighted += weight * static_cast<float>(bin);
  }
  return weighted / total;
}

}  // namespace

void check_heads(const Detector& detector, std::span<const Shape> shapes) {
  const bool dfl = detector.box_coding == BoxCoding::dfl;
  const size_t levels = detector.strides.size();
  const bool complete = dfl ? detector.reg_max > 0 && !detector.anchors
                            : detector.anchors && detector.anchors->size() == levels;
  require(complete && detector.classes > 0 && levels > 0 &&
              shapes.size() == levels * heads_per_level(detector),
          "the detector's description is incomplete");
  for (size_t i = 0; i < shapes.size(); ++i) {
    Shape expected = shapes[i - i % heads_per_level(detector)];
    expected[0] = 1;
    if (dfl) {
      expected[1] = i % 2 == 0 ? int64_t{4} * *detector.reg_max : detector.classes;
    } else {
      expected[1] =
          std::ssize((*detector.anchors)[i]) * (int64_t{anchor_prefix} + detector.classes);
    }
    require(shapes[i].rank() == 4 && shapes[i] == expected, "a head tensor has the shape ",
            shapes[i], " where the detector reads ", expected);
  }
}

Level::Level(const Detector& detector, size_t index, std::span<const ConstView> heads,
             Layout layout)
    : classes_(detector.classes),
      bins_(detector.reg_max.value_or(0)),
      stride_(static_cast<float>(detector.strides[index])) {
  const auto own = heads.subspan(index * heads_per_level(detector), heads_per_level(detector));
  const auto map_of = [&](ConstView head) {
    return Map{head.as<float>(), as_nchw(dense_strides(head.shape()), layout)};
  };
  boxes_ = map_of(own.front());
  scores_ = map_of(own.back());
  const Shape shape = as_nchw(own.front().shape(), layout);
  width_ = shape[3];
  cells_ = shape[2] * width_;
  if (detector.anchors) {
    anchors_ = (*detector.anchors)[index];
    anchor_count_ = std::ssize(anchors_);
  }
}

Level::Channels Level::box_channels(int64_t candidate) const {
  return boxes_.at(candidate % cells_, candidate / cells_ * (anchor_prefix + classes_));
}

Level::Channels Level::class_channels(int64_t candidate) const {
  if (anchors_.empty()) return scores_.at(candidate, 0);
  const Channels all = box_channels(candidate);
  return {all.first + anchor_prefix * all.step, all.step};
}

Box Level::box(int64_t candidate) const {
  const Channels t = box_channels(candidate);
  const int64_t row = candidate % cells_ / width_;
  const std::array cell{static_cast<float>(candidate % width_), static_cast<float>(row)};
  Box box{};
  for (int axis = 0; axis < 2; ++axis) {
    if (anchors_.empty()) {
      box[axis] = (cell[axis] + 0.5F - expected_bin(t, axis * bins_, bins_)) * stride_;
      box[axis + 2] = (cell[axis] + 0.5F + expected_bin(t, (axis + 2) * bins_, bins_)) * stride_;
    } else {
      const float centre = (2 * scalar::sigmoid(t[axis]) - 0.5F + cell[axis]) * stride_;
      const float root = 2 * scalar::sigmoid(t[axis + 2]);
      const float half = root * root * anchors_[candidate / cells_][axis] / 2;
      box[axis] = centre - half;
      box[axis + 2] = centre + half;
    }
  }
  return box;
}

float Level::objectness(int64_t candidate) const {
  return anchors_.empty() ? 1 : scalar::sigmoid(box_channels(candidate)[anchor_prefix - 1]);
}

float Level::class_logit(int64_t candidate, int32_t class_index) const {
  return class_channels(candidate)[class_index];
}

std::optional<int32_t> Level::best_class(int64_t candidate, float floor) const {
  const Channels logits = class_channels(candidate);
  std::optional<int32_t> best;
  for (int32_t index = 0; index < classes_; ++index) {
    if (logits[index] > floor) [[unlikely]] {
      floor = logits[index];
      best = index;
    }
  }
  return best;
}

}  // namespace edgewise
