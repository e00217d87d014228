#include "ir/ops/select_detections.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <tuple>

#include "decode/box.h"

namespace edgewise {
namespace {

struct Candidate {
  float score = HUGE_VALF;
  /// Decides between equal scores, which quantized models give often. It is the class where
  /// classes are suppressed apart, and else 0.
  int32_t group = -1;
  int32_t box = 0;
  int32_t class_index = 0;

  bool operator<(const Candidate& other) const {
    return std::tuple(-score, group, box) < std::tuple(-other.score, other.group, other.box);
  }
};

/// Candidates are ranked a batch at a time, so that nothing is allocated. One is usually enough.
using Batch = std::array<Candidate, 1024>;

/// The best candidates that rank below `last`, in order.
std::span<Candidate> next_batch(const SelectDetections& op, ConstView scores, Candidate last,
                                Batch& heap) {
  const auto [boxes, classes] = scores.shape().as<2>();
  const bool per_class = op.max_per_class > 0;
  Candidate* end = heap.data();
  const auto offer = [&](const Candidate& candidate) {
    if (!(last < candidate)) return;
    if (end == heap.data() + heap.size()) {
      if (!(candidate < heap.front())) return;
      std::pop_heap(heap.data(), end--);
    }
    *end++ = candidate;
    std::push_heap(heap.data(), end);
  };
  for (int32_t box = 0; box < boxes; ++box) {
    const float* row = scores.as<float>() + box * classes;
    const float* first = per_class ? row : std::max_element(row, row + classes);
    for (const float& score : std::span(first, per_class ? classes : 1)) {
      const auto index = static_cast<int32_t>(&score - row);
      if (score >= op.score_threshold) offer({score, per_class ? index : 0, box, index});
    }
  }
  std::sort_heap(heap.data(), end);
  return {heap.data(), end};
}

Box box_at(const float* corners) { return {corners[0], corners[1], corners[2], corners[3]}; }

/// Whether the rows that are already `kept` leave room for a box.
bool survives(const SelectDetections& op, const Box& box, float class_index,
              std::span<const float> kept) {
  constexpr size_t class_column = 4;
  int32_t rivals = 0;
  for (size_t row = 0; row < kept.size(); row += SelectDetections::row_length) {
    if (op.max_per_class > 0 && kept[row + class_column] != class_index) continue;
    if (++rivals == op.max_per_class || overlap(box_at(&kept[row]), box) > op.iou_threshold) {
      return false;
    }
  }
  return true;
}

}  // namespace

void SelectDetections::evaluate(Inputs in, View output) const {
  float* const first = output.as<float>();
  float* const end = first + output.elements();
  std::fill(first, end, 0.0F);
  float* row = first;
  Batch storage;
  Candidate last;
  while (row != end) {
    const std::span<Candidate> batch = next_batch(*this, in[1], last, storage);
    for (const Candidate& candidate : batch) {
      const Box box = box_at(in[0].as<float>() + int64_t{candidate.box} * 4);
      const auto class_index = static_cast<float>(candidate.class_index);
      if (row == end || !survives(*this, box, class_index, {first, row})) continue;
      row = std::copy(box.begin(), box.end(), row);
      for (const float value : {class_index, candidate.score, 1.0F}) *row++ = value;
    }
    if (batch.size() < storage.size()) return;
    last = batch.back();
  }
}

}  // namespace edgewise
