#include "onnx_ops/translator.h"

#include <cmath>

#include "decode/box.h"

namespace edgewise::onnx_format {
namespace {

/// Stands for indices of at most this shape.
ValueId bound(Conversion& c, const Shape& shape) {
  return c.b.add(Opaque{c.node.op_type, 0, DType::int64, shape}, {c.input(0)});
}

Integers true_positions(const Conversion& c, size_t index) {
  const Tensor truths = c.constant(index).converted(DType::boolean);
  Integers positions;
  for (int64_t i = 0; i < truths.elements(); ++i) {
    if (truths.values<uint8_t>()[i] != 0) positions.push_back(i);
  }
  return positions;
}

ValueId non_zero(Conversion& c) {
  const Shape shape = with_rank(c.shape(0), 1);
  if (c.wants_bounds) return bound(c, {shape.rank(), shape.product()});
  const Integers positions = true_positions(c, 0);
  const Strides strides = dense_strides(shape);
  Integers coordinates;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    for (const int64_t position : positions) {
      coordinates.push_back(position / strides[axis] % shape[axis]);
    }
  }
  return c.b.constant(Tensor::integers({shape.rank(), std::ssize(positions)}, coordinates));
}

ValueId compress(Conversion& c) {
  const bool flat = !c.attribute<int64_t>("axis");
  const ValueId data = flat ? c.b.reshape(c.input(0), {c.shape(0).product()}) : c.input(0);
  const Gather op{flat ? 0 : c.axis(0)};
  if (c.wants_bounds) return c.b.add(op, {data, bound(c, {c.shape(1).product()})});
  const Integers positions = true_positions(c, 1);
  return c.b.add(op, {data, c.b.constant(Tensor::integers({std::ssize(positions)}, positions))});
}

Box read_box(const float* v, bool centred) {
  if (centred) return {v[0] - v[2] / 2, v[1] - v[3] / 2, v[0] + v[2] / 2, v[1] + v[3] / 2};
  return {std::min(v[0], v[2]), std::min(v[1], v[3]), std::max(v[0], v[2]), std::max(v[1], v[3])};
}

ValueId non_max_suppression(Conversion& c) {
  const auto [batch, classes, count] = c.shape(1).as<3>();
  require(c.shape(0) == Shape{batch, count, 4}, "boxes of shape ", c.shape(0),
          " do not fit scores of shape ", c.shape(1));
  const Integers limit = c.has_input(2) ? c.constant_integers(2) : Integers{};
  const int64_t most = std::clamp<int64_t>(limit.empty() ? 0 : limit[0], 0, count);
  if (c.wants_bounds) return bound(c, {batch * classes * most, 3});

  const std::vector<float> boxes = c.constant_floats(0);
  const std::vector<float> all_scores = c.constant_floats(1);
  const float iou_threshold = c.real("iou_threshold", 3, 0);
  const float score_threshold = c.real("score_threshold", 4, -HUGE_VALF);
  const bool centred = c.flag("center_point_box");
  Integers selected;
  for (int64_t list = 0; list < batch * classes; ++list) {
    const auto scores = std::span(all_scores).subspan(list * count, count);
    Integers order;
    for (int64_t i = 0; i < count; ++i) {
      if (scores[i] > score_threshold) order.push_back(i);
    }
    std::stable_sort(order.begin(), order.end(),
                     [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });
    std::vector<Box> kept;
    for (const int64_t i : order) {
      if (std::ssize(kept) == most) break;
      const Box box = read_box(&boxes[(list / classes * count + i) * 4], centred);
      if (std::none_of(kept.begin(), kept.end(),
                       [&](const Box& better) { return overlap(better, box) > iou_threshold; })) {
        kept.push_back(box);
        selected.insert(selected.end(), {list / classes, list % classes, i});
      }
    }
  }
  return c.b.constant(Tensor::integers({std::ssize(selected) / 3, 3}, selected));
}

}  // namespace

Converters data_dependent_converters() {
  return {
      {"Compress", compress},
      {"NonMaxSuppression", non_max_suppression},
      {"NonZero", non_zero},
  };
}

}  // namespace edgewise::onnx_format
