#include "tasks/detect/faults/misreadings.h"

#include <utility>

#include "decode/level.h"
#include "ir/emulator.h"

namespace edgewise {
namespace {

void for_each_strip(Detector& detector, size_t head, FunctionRef<void(Strip&, Grid&)> visit) {
  for (Grid& grid : detector.grids) {
    for (Strip& strip : grid.strips) {
      if (std::cmp_equal(strip.head, head)) visit(strip, grid);
    }
  }
}

std::array<int64_t*, 5> steps_of(Strip& strip) {
  return {&strip.first, &strip.anchor_step, &strip.row_step, &strip.column_step,
          &strip.channel_step};
}

/// Sees a head as `shape`, and stores its axes in `order`.
void reorder(HeadValues& values, size_t head, const Shape& shape, const Permutation& order) {
  const Tensor before = values.heads[head].reshaped(shape);
  const Shape after = permute(shape, order);
  values.heads[head] = transposed(before, order);
  const auto strides = permute(dense_strides(after), inverse(order));
  for_each_strip(values.detector, head, [&](Strip& strip, Grid& /*grid*/) {
    for (int64_t* step : steps_of(strip)) *step = offset_of(*step, shape, strides);
  });
}

/// A head seen as [outer, channels, inner], where the classes are among the channels.
void change_classes(HeadValues& values, size_t head, const Strip& classes, int64_t anchors,
                    int64_t more) {
  const Tensor before = values.heads[head];
  const int64_t inner = classes.channel_step;
  int64_t channels = 1;
  for (int axis = 0; axis < before.shape().rank(); ++axis) {
    if (dense_strides(before.shape())[axis] == inner) {
      channels = std::max(channels, before.shape()[axis]);
    }
  }
  const int64_t block = channels * inner;
  const bool holds_anchors = anchors > 1 && classes.anchor_step % block >= inner;
  const int64_t believed = channels + more * (holds_anchors ? anchors : 1);
  const int64_t first_class = classes.first % block / inner;
  for_each_strip(values.detector, head, [&](Strip& strip, Grid& /*grid*/) {
    const bool follows = strip.first % block / inner > first_class;
    for (int64_t* step : {&strip.first, &strip.anchor_step, &strip.row_step, &strip.column_step}) {
      *step += *step / block * (believed - channels) * inner;
    }
    if (follows) strip.first += more * inner;
    if (holds_anchors) strip.anchor_step += more * inner;
  });
  Tensor after(Type::float32({std::max<int64_t>(before.elements() / channels * believed, 1)}));
  const std::span<float> memory = after.mutable_values<float>();
  // What lies beyond the tensor is unknown, so it counts as no object.
  std::fill(memory.begin(), memory.end(), -20.0F);
  std::copy_n(before.values<float>().begin(), std::min(before.elements(), after.elements()),
              memory.begin());
  values.heads[head] = after;
}

}  // namespace

std::vector<HeadValues> in_each_order(const HeadValues& right) {
  std::vector orders(3, right);
  bool has_anchors = false;
  for (size_t head = 0; head < right.heads.size(); ++head) {
    const Shape& shape = right.heads[head].shape();
    int64_t anchors = 1;
    for_each_strip(orders[0].detector, head, [&](Strip&, Grid& grid) { anchors = grid.anchors; });
    if (shape.rank() == 4) {
      reorder(orders[1], head, shape, nchw_to_nhwc());
    } else if (shape.rank() > 1) {
      const int64_t last = shape[shape.rank() - 1];
      reorder(orders[1], head, {shape.product() / last, last}, {1, 0});
    }
    if (shape.rank() != 4 || anchors == 1 || shape[1] % anchors != 0) continue;
    has_anchors = true;
    reorder(orders[2], head, {anchors, shape[1] / anchors, shape[2], shape[3]}, nchw_to_nhwc());
  }
  if (!has_anchors) orders.pop_back();
  return orders;
}

HeadValues with_class_count(HeadValues values, int32_t classes) {
  const std::vector<Grid> grids = values.detector.grids;
  std::vector<bool> done(values.heads.size());
  for (const Grid& grid : grids) {
    const Strip& strip = *grid.find(Role::classes);
    if (done[strip.head] || strip.channel_step == 0) continue;
    done[strip.head] = true;
    change_classes(values, strip.head, strip, grid.anchors, classes - values.detector.classes);
  }
  values.detector.classes = classes;
  return values;
}

HeadValues with_extra_sigmoid(HeadValues values, bool on_all) {
  Detector& detector = values.detector;
  if (detector.scoring.activation == Activation::none) {
    detector.scoring.activation = Activation::sigmoid;
    return values;
  }
  const std::vector<Tensor> before = values.heads;
  for (Tensor& head : values.heads) head = Tensor(head.view());
  for (size_t index = 0; index < detector.grids.size(); ++index) {
    const Level level(detector, index, views_of(before), Layout::nchw);
    for (const Strip& strip : detector.grids[index].strips) {
      if (!on_all && strip.role != Role::classes && strip.role != Role::objectness) continue;
      const float* first = before[strip.head].values<float>().data();
      const std::span<float> after = values.heads[strip.head].mutable_values<float>();
      const int64_t channels = detector.channels(strip.role);
      for (int64_t i = 0; i < level.candidates() * channels; ++i) {
        const float& value = level.raw(strip.role, i / channels, i % channels);
        after[&value - first] = scalar::sigmoid(value);
      }
    }
  }
  return values;
}

HeadValues with_strides_scaled(HeadValues values, float factor) {
  for (Grid& grid : values.detector.grids) {
    for (float& step : grid.step) step *= factor;
  }
  return values;
}

HeadValues as_table(const HeadValues& right) {
  const Detector& own = right.detector;
  const bool has_objectness = own.grids[0].find(Role::objectness) != nullptr;
  std::vector<float> rows;
  for (size_t index = 0; index < own.grids.size(); ++index) {
    const Level level(own, index, views_of(right.heads), Layout::nchw);
    for (int64_t i = 0; i < level.candidates(); ++i) {
      const auto [left, top, right_side, bottom] = level.box(i);
      rows.insert(rows.end(),
                  {(left + right_side) / 2, (top + bottom) / 2, right_side - left, bottom - top});
      if (has_objectness) rows.push_back(level.objectness(i));
      for (int32_t c = 0; c < own.classes; ++c) rows.push_back(level.class_probability(i, c));
    }
  }
  const int64_t first_class = has_objectness ? 5 : 4;
  const int64_t length = first_class + own.classes;
  const auto count = static_cast<int32_t>(std::ssize(rows) / length);
  Grid grid{.height = 1, .width = count, .strips = {}};
  const auto add = [&](Role role, int64_t first) {
    grid.strips.push_back({role, 0, first, 0, 0, length, 1});
  };
  add(Role::box, 0);
  add(Role::classes, first_class);
  if (has_objectness) add(Role::objectness, 4);
  Detector table;
  table.classes = own.classes;
  table.strides = {1};
  table.box_coding = BoxCoding::pixels;
  table.scoring.activation = Activation::none;
  table.grids = {grid};
  return {table, {Tensor::floats({count, length}, rows)}};
}

}  // namespace edgewise
