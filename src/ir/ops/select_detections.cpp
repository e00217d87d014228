#include "ir/ops/select_detections.h"

#include "decode/box.h"

namespace edgewise {

void SelectDetections::evaluate(Inputs in, View output) const {
  const auto [boxes, classes] = in[1].shape().as<2>();
  const float* scores = in[1].as<float>();
  std::vector<int64_t> candidates;  // Indices into `scores`.
  for (int64_t box = 0; box < boxes; ++box) {
    const float* row = scores + box * classes;
    const float* best = std::max_element(row, row + classes);
    for (const float* score = row; score < row + classes; ++score) {
      if (*score >= score_threshold && (max_per_class > 0 || score == best)) {
        candidates.push_back(score - scores);
      }
    }
  }
  std::stable_sort(candidates.begin(), candidates.end(),
                   [&](int64_t a, int64_t b) { return scores[a] > scores[b]; });

  std::fill_n(output.as<float>(), output.elements(), 0.0F);
  std::vector<std::vector<Box>> kept(max_per_class > 0 ? classes : 1);
  float* row = output.as<float>();
  for (const int64_t index : candidates) {
    if (row == output.as<float>() + output.elements()) break;
    Box box{};
    std::copy_n(in[0].as<float>() + index / classes * 4, 4, box.begin());
    std::vector<Box>& rivals = kept[index % std::ssize(kept)];
    if ((max_per_class > 0 && std::ssize(rivals) == max_per_class) ||
        std::any_of(rivals.begin(), rivals.end(),
                    [&](const Box& other) { return overlap(other, box) > iou_threshold; })) {
      continue;
    }
    rivals.push_back(box);
    row = std::copy(box.begin(), box.end(), row);
    for (const float value : {static_cast<float>(index % classes), scores[index], 1.0F}) {
      *row++ = value;
    }
  }
}

}  // namespace edgewise
